// The address says what is shown, as in #set=test&sky=Sky7 or #set=all&sky=survey&halo=3.
const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (place) => `#${new URLSearchParams(place)}`;
let shownAddress = null;

function showAddress() {
  shownAddress = location.hash;
  show(readAddress());
}

// The page is redrawn at once, so that the caller can then say where the focus goes.
function visit(place) {
  location.hash = addressOf(place);
  showAddress();
}

// A click with a key held is left to the browser, which may open a new tab.
const onPlainClick = (act) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  act();
};

// On loading, and after Back, Forward or a link to another set.
function followAddress() {
  if (location.hash === shownAddress) return;
  showAddress();
  revealPlace(readAddress());
}
