"""The types of the kernel functions, of dataset steps and of loaders."""

from functools import partial

from mypy.types import Instance, NoneType, TupleType, Type

from typedtensor.mypy import forms
from typedtensor.mypy.call import Call, Rule
from typedtensor.mypy.forms import UNKNOWN_FORM, is_a, unknown
from typedtensor.mypy.names import BATCH_SIZE, DATASET
from typedtensor.mypy.values import Value
from typedtensor.shapes import dims, dtypes, images, rules
from typedtensor.shapes.dims import ANY_SHAPE, UNKNOWN, Dim, Pattern, Shape, differ, show
from typedtensor.shapes.errors import ShapeError
from typedtensor.shapes.matching import Bindings, Form, Source
from typedtensor.shapes.variadic import apply


def _sides(call: Call) -> Shape:
    size = dims.fixed(call["size"].sizes())
    return (UNKNOWN, UNKNOWN) if size is None else images.sides(call.name, size)


def _into_out(call: Call, result: Form) -> Form:
    if out := call.get("out"):
        Bindings(f"{call.name}()", free=lambda _: False).match(
            Source.named("argument", "out"), result, out.array_form()
        )
    return result


def _gather(call: Call) -> Form:
    (dtype, shape), indices = call["x"].array_form(), call["indices"]
    items = indices.items()
    is_flat = items is not None and all(item.number() for item in items)
    chosen = Form(None, (len(items),)) if items is not None and is_flat else indices.array_form()
    dtypes.require("gather", "indices", chosen.dtype, dtypes.INTEGERS)
    return _into_out(call, Form(dtype, apply(images.gather, shape, chosen.shape)))


def _scaled(call: Call, form: Form, *channels: Dim) -> Form:
    if call.name == "normalize":
        remedy = "use standardize, which does not divide by 255"
        dtypes.require("normalize", "the data", form.dtype, ("UInt8", "UInt16"), remedy)
    dtypes.require(call.name, "dtype", call.dtype("Float"), dtypes.FLOATS)
    for name in ("mean", "std"):
        if (items := call[name].items()) is not None and all(item.number() for item in items):
            images.per_channel(call.name, name, len(items), *channels)
    return Form(call.dtype("Float"), form.shape)


def _normalize(call: Call) -> Form:
    form = call["x"].array_form()
    return _into_out(call, _scaled(call, form, dims.at(form.shape, 1)))


def _resample(call: Call) -> Form:
    dtype, shape = call["x"].array_form()
    dtypes.require(call.name, "images", dtype, dtypes.PIXELS)
    count, channels, *sides = dims.fixed(apply(partial(images.batch, call.name), shape)) or (UNKNOWN,) * 4
    if matrix := call.get("matrix"):
        apply(lambda shape: images.matrices(shape, count), matrix.array_form().shape)
    return _into_out(call, Form(dtype, (count, channels, *(_sides(call) if call.get("size") else sides))))


# A dataset's steps


def _sample(call: Call) -> tuple[Form, Type]:
    dataset = call.receiver.type
    if not is_a(dataset, DATASET) or len(dataset.args) != 2:
        return UNKNOWN_FORM, unknown()
    return forms.read_form(dataset.args[0]) or UNKNOWN_FORM, dataset.args[1]


def _dataset(call: Call, inputs: Form, targets: Form | Type) -> Type:
    written = call.writer.tensor(targets) if isinstance(targets, Form) else targets
    return call.writer.instance(DATASET, call.writer.tensor(inputs), written)


def _image(call: Call, shape: Pattern) -> Shape:
    return dims.fixed(apply(partial(images.image, call.name), shape)) or (UNKNOWN,) * 3


def _rows(call: Call, name: str, value: Value, count: Dim = UNKNOWN) -> Form:
    dtype, shape = value.array_form()
    if differ(dims.at(shape, 0), count):
        raise ShapeError(f"{call.name}: there are {count} inputs but {shape[0]} {name}")
    return Form(dtype, apply(partial(rules.rows, f"{call.name}: {name}"), shape))


def _source(call: Call) -> Type:
    if not is_a(call.default, DATASET):
        return call.default
    is_images = call.name == "from_images"
    given = call["images" if is_images else "inputs"]
    dtype, shape = given.array_form()
    inputs = _rows(call, "inputs", given)
    if is_images:
        layout = call["layout"].literal()
        if call.get("layout") and layout not in ("NHW", "NHWC", "NCHW"):
            inputs = Form(dtype, (UNKNOWN,) * 3)
        else:
            inputs = Form(
                dtype, apply(lambda shape: images.planar(shape, str(layout) if layout else None), shape)
            )
    count = dims.at(shape, 0)
    masks, targets = call.get("masks"), call.get("targets")
    if any(value and (value.is_unknown or len(forms.members(value.type)) > 1) for value in (masks, targets)):
        return _dataset(call, inputs, unknown())
    if masks:
        _rows(call, "masks", masks, count)
        return _dataset(call, inputs, Form("Int64", _image(call, inputs.shape)[1:]))
    return _dataset(call, inputs, _rows(call, "targets", targets, count) if targets else NoneType())


def _geometric(call: Call) -> Type:
    (dtype, shape), targets = _sample(call)
    before = _image(call, shape)
    dtypes.require(call.name, "images", dtype, dtypes.PIXELS)
    sides = _sides(call) if call.get("size") else images.shorter(before, call["shorter"].size())
    if call.name in ("center_crop", "random_crop"):
        images.crop(call.name, before, sides, call["pad"].size() if call.get("pad") else 0)
    labels = forms.read_form(targets)
    if labels is None or ((fixed := dims.fixed(labels.shape)) is not None and len(fixed) != 2):
        return _dataset(call, Form(dtype, (before[0], *sides)), targets)
    # Targets of the images' size are masks, or else they are refused.
    if fixed is None or labels.dtype not in ("Int64", None) or not any(map(differ, fixed, before[1:])):
        is_mask = fixed == before[1:] and UNKNOWN not in before[1:]
        labels = Form(labels.dtype, sides if is_mask else dims.common(labels.shape, sides))
    return _dataset(call, Form(dtype, (before[0], *sides)), labels)


def _augment(call: Call) -> Type:
    if call.ctx.args[0] and not any(kind.is_star() for kind in call.ctx.arg_kinds[0]):
        _image(call, _sample(call)[0].shape)
    return call.receiver.type


def _values(call: Call) -> Type:
    inputs, targets = _sample(call)
    if call.name == "to":
        return _dataset(call, Form(call.dtype(None), inputs.shape), targets)
    shape = dims.fixed(inputs.shape) or ()
    # The channels come last after channels_last, which the type does not record.
    return _dataset(call, _scaled(call, inputs, *(shape[::2] if len(shape) == 3 else ())), targets)


def _layout(call: Call) -> Type:
    (dtype, shape), targets = _sample(call)
    if call.name == "flatten":
        return _dataset(call, Form(dtype, apply(lambda shape: (dims.product(shape),), shape)), targets)
    channels, height, width = _image(call, shape)
    return _dataset(call, Form(dtype, (height, width, channels)), targets)


def _soft_labels(call: Call) -> Type:
    inputs, targets = _sample(call)
    classes = call["classes"].size()
    dtype, shape = forms.read_form(targets) or UNKNOWN_FORM
    if shape == ():
        dtypes.require(call.name, "targets", dtype, dtypes.WHOLE)
    elif (fixed := dims.fixed(shape)) and (
        call.name == "one_hot" or len(fixed) > 1 or differ(fixed[0], classes)
    ):
        raise ShapeError(f"{call.name}: targets are {show(shape)}, expected one class label for each sample")
    return _dataset(call, inputs, Form("Float", rules.one_hot((), classes)))


def _batched(call: Call, size: Dim) -> list[Type]:
    inputs, targets = _sample(call)

    def stacked(form: Form) -> Type:
        return call.writer.tensor(form if form.shape == ANY_SHAPE else Form(form.dtype, (size, *form.shape)))

    labels = forms.read_form(targets)
    return [
        stacked(inputs),
        stacked(labels) if labels else targets if isinstance(targets, NoneType) else unknown(),
    ]


def _batches(call: Call) -> Type:
    flags = [flag.flag() for name in ("drop_last", "pad_last") if (flag := call.get(name))]
    size = call["size"].size() if True in flags else UNKNOWN
    if True not in flags and None not in flags:
        size = forms.read_dim(call.writer.instance(BATCH_SIZE))
    return (
        call.default.copy_modified(args=_batched(call, size))
        if isinstance(call.default, Instance)
        else call.default
    )


def _one_batch(call: Call) -> Type:
    if not isinstance(call.default, TupleType):
        return call.default
    columns = _batched(call, call["count"].size())
    return TupleType(columns, call.default.partial_fallback.copy_modified(args=columns))


_KERNELS: dict[str, Rule] = {
    "gathering.gather": _gather,
    **dict.fromkeys(("scaling.normalize", "scaling.standardize"), _normalize),
    **dict.fromkeys(("resampling.warp_affine", "resampling.resize"), _resample),
}
_STEPS: dict[str, Rule] = {
    "from_images": _source,
    "augment": _augment,
    **dict.fromkeys(("resize", "center_crop", "random_crop", "random_resized_crop"), _geometric),
    **dict.fromkeys(("normalize", "standardize", "to"), _values),
    **dict.fromkeys(("flatten", "channels_last"), _layout),
    **dict.fromkeys(("one_hot", "mix"), _soft_labels),
    "batches": _batches,
    **dict.fromkeys(("sample", "sample_epoch"), _one_batch),
}
RULES = {
    **{f"typedtensor.image.{name}": rule for name, rule in _KERNELS.items()},
    **{f"{DATASET}.{name}": rule for name, rule in _STEPS.items()},
    DATASET: _source,
}
# mypy has no full name for the static methods of a class with an overloaded constructor.
UNQUALIFIED = {"from_images of Dataset": f"{DATASET}.from_images"}
