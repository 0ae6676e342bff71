"""What an algorithm may ask of a matrix: products with it and with its adjoint."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

import numpy as np

from ampsweep.numerics.increments import begin, finish
from ampsweep.numerics.jit import Array

# A function of x, last, sums, scale, weight, add and out, which `numerics.increments` describes.
RunningStep = Callable[[Array, Array, Array, float, float, Array, Array], None]
# What a subclass's own products can take.
Takes = Literal["one", "rows", "any"]


class Operator(ABC):
    """An M × N matrix F that is known through its products.

    `forward` and `adjoint` take one vector, or K vectors as the rows of an array, and return a new array
    in the same layout. The vectors may be real or complex. An operator may draw its random entries only
    when a product needs them, but all its products are those of one fixed matrix.

    A subclass sets `shape`, and `dtype` unless that is float64. It writes `forward` and `adjoint` for one
    vector, which is real if `dtype` is. This class checks the length of the input, loops over rows, and
    multiplies real and imaginary parts separately. A subclass that is declared with `takes="rows"` gets
    all K rows in one call, and one with `takes="any"` gets its input as it is, unchecked.

    Examples
    --------
    >>> class Differences(Operator):
    ...     shape = (2, 3)
    ...     def forward(self, x):
    ...         return np.diff(x)
    ...     def adjoint(self, y):
    ...         return -np.diff(y, prepend=0, append=0)
    >>> Differences().forward([[1, 2, 4], [0, 1j, 1]])
    array([[1.+0.j, 2.+0.j],
           [0.+1.j, 1.-1.j]])
    """

    shape: tuple[int, int]
    dtype: np.dtype = np.dtype(float)

    def __init_subclass__(cls, takes: Takes = "one", **options: Any) -> None:
        super().__init_subclass__(**options)
        for transposed, name in enumerate(("forward", "adjoint")):
            product = getattr(cls, name)
            if product is not getattr(Operator, name) and not hasattr(product, "takes_any_vectors"):
                if takes != "any":
                    setattr(cls, name, _for_any_vectors(product, transposed, batched=takes == "rows"))
                # A parent's own versions of these would bypass the new product.
                for shortcut in {"running_step", "toarray"} - vars(cls).keys():
                    setattr(cls, shortcut, getattr(Operator, shortcut))

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """F x, for x of shape (N,) or (K, N). The result has the shape (M,) or (K, M)."""

    @abstractmethod
    def adjoint(self, y: Array) -> Array:
        """Fᴴ y with the conjugate transpose Fᴴ, for y of shape (M,) or (K, M)."""

    def toarray(self) -> Array:
        """The whole matrix."""
        return self.adjoint(np.eye(self.shape[0])).conj()

    def prefers_single_vectors(self, count: int) -> bool:
        """Whether so many vectors are multiplied more quickly one by one than together."""
        return False

    def running_step(self, transposed: int) -> RunningStep:
        """What a `RunningProduct` calls for one real vector. A subclass may fuse it into one kernel."""
        product, dtype = self.adjoint if transposed else self.forward, self.dtype

        def step(
            x: Array, last: Array, sums: Array, scale: float, weight: float, add: Array, out: Array
        ) -> None:
            change = np.empty(len(x), dtype)
            begin(x, last, sums, change)
            finish(sums, product(change), scale, weight, add, out)

        return step


def _for_any_vectors(product: Callable[..., Array], transposed: int, batched: bool) -> Callable[..., Array]:
    """Extend a subclass's product to rows and to complex vectors. Kernels rely on its check of the length."""
    axis = 1 - transposed

    @wraps(product)
    def extended(self: Operator, x: Array) -> Array:
        length = self.shape[axis]
        if type(x) is np.ndarray and x.ndim == 1 and len(x) == length and x.dtype.kind != "c":
            return product(self, x)
        x = np.asarray(x)
        if x.shape != (length,) and x.shape[1:] != (length,):
            raise ValueError(
                f"an array of shape {x.shape} does not fit a matrix of shape {self.shape}: "
                f"`{product.__name__}` takes the shape ({length},) or (K, {length})"
            )
        if x.dtype.kind == "c" and np.dtype(self.dtype).kind != "c":
            real, imaginary = np.split(extended(self, np.vstack([x.real, x.imag])), 2)
            return (real + 1j * imaginary).reshape(*x.shape[:-1], self.shape[transposed])
        if x.ndim == 1 or (batched and len(x)):
            return product(self, x)
        # Each answer is copied at once, in case the subclass reuses its buffer.
        answers = [np.array(product(self, row)) for row in x]
        return np.stack(answers) if answers else np.empty((0, self.shape[transposed]), self.dtype)

    extended.takes_any_vectors = True  # type: ignore[attr-defined]
    return extended
