// On paper, tables have all their rows and folded parts are open.
function setPrinting(isPrinting) {
  for (const holder of document.querySelectorAll(".explained")) holder.table.draw(isPrinting);
  for (const part of document.querySelectorAll(isPrinting ? "details:not([open], .lazy)" : "details.unfolded")) {
    part.classList.toggle("unfolded", isPrinting);
    part.open = isPrinting;
  }
  if (!isPrinting) fitTables();
}

addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches));
