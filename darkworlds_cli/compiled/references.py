"""Pass a named tuple by its address.

numba passes one field by field, and a posterior has a hundred. That is slow to compile and, where
a call is not inlined, slow to run. A reference is one pointer, whose fields are read as usual.
"""

from typing import Any

from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.target


def as_passed(kind: Any) -> Any:
    """The numba type in which a value of this one is handed on."""
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@extending.intrinsic
def reference(_context: Any, value: Any) -> Any:
    """To a copy on the stack, so it must not outlive the function that makes it."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(value)(value), generate


@extending.register_model(Reference)
class _Pointer(extending.models.PrimitiveModel):
    def __init__(self, models: Any, kind: Reference) -> None:
        super().__init__(models, kind, models.lookup(kind.target).get_value_type().as_pointer())


@extending.infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return as_passed(kind.target[kind.target.fields.index(name)])


@extending.lower_getattr_generic(Reference)
def _field(_context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    index = kind.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, index)
    return field if isinstance(kind.target[index], types.BaseNamedTuple) else builder.load(field)
