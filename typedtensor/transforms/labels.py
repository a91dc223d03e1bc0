"""Steps that change the targets."""

from typedtensor.core.errors import DTypeError, ShapeError
from typedtensor.image.arguments import whole_number
from typedtensor.image.operations import FLOAT, Operation, is_integer
from typedtensor.transforms.base import Step, frozen
from typedtensor.transforms.ranges import number
from typedtensor.transforms.spec import Spec

# Labels travel as floats, which count exactly this far.
MAX_CLASSES = 2**24


@frozen
class OneHot(Step):
    """Turns each label into a `Float` row of `classes` values."""

    classes: int

    name = "one_hot"

    def describe(self, spec: Spec) -> Spec:
        return spec

    def takes(self, targets: Spec) -> bool:
        return targets.shape == ()

    def describe_targets(self, targets: Spec | None) -> Spec:
        classes = whole_number(self.name, "classes", self.classes, 1, MAX_CLASSES)
        if targets is None or targets.is_mask:
            raise ShapeError(
                f"{self.name} needs class labels, but the dataset has {'masks' if targets else 'none'}"
            )
        if not self.takes(targets):
            raise ShapeError(f"{self.name}: targets are {targets}, expected one class label for each sample")
        if targets.shape == () and not is_integer(targets.dtype) and targets.dtype.kind != "b":
            raise DTypeError(f"{self.name}: targets are {targets}, expected integer class labels")
        return Spec.of(FLOAT, (classes,))

    def lower_targets(self, targets: Spec, inputs: Spec) -> tuple[Operation, ...]:
        return (Operation("one_hot", (self.classes,)),) if targets.shape == () else ()


@frozen
class Mix(OneHot):
    """Mixup or CutMix of each sample with the one before it in its batch.

    `mixup` and `cutmix` are the alphas of the Beta distributions; with both, each sample gets one or the
    other. Targets are labels, or rows of `classes` values already.
    """

    mixup: float = 0.0
    cutmix: float = 0.0
    p: float = 1.0

    name = "mix"
    is_random = True

    def takes(self, targets: Spec) -> bool:
        return targets.shape in ((), (self.classes,))

    def describe(self, spec: Spec) -> Spec:
        number(self.name, "p", self.p, 0, 1)
        alphas = [number(self.name, name, getattr(self, name), 0, 1e6) for name in ("mixup", "cutmix")]
        if not any(alphas):
            raise ValueError("mix: give mixup=, cutmix= or both, such as mixup=0.2, cutmix=1.0")
        if self.cutmix:
            spec.require_pixels("mix(cutmix=...)")
        return spec

    def _operation(self, inputs: Spec, is_target: bool) -> Operation:
        return Operation("mix", (is_target, inputs.height, inputs.width, self.p, self.mixup, self.cutmix))

    def lower(self, spec: Spec) -> Operation:
        return self._operation(spec, is_target=False)

    def lower_targets(self, targets: Spec, inputs: Spec) -> tuple[Operation, ...]:
        return *super().lower_targets(targets, inputs), self._operation(inputs, is_target=True)
