"""What Metal's attention would copy, by the rules in MLX's `scaled_dot_product_attention.cpp`."""

import mlx.core as mx

_MAX_VECTOR_QUERIES = 8


def strides(x):
    """Compute `x`, and give its strides in values."""
    return [stride // x.itemsize for stride in memoryview(x).strides]


def row_contiguous(x):
    """Whether `x` lies in memory in its own order, with no holes."""
    return memoryview(x).c_contiguous


def copied_inputs(q, k, v, mask=None):
    """The inputs that are copied before the kernel runs, by name, for several seats and heads."""

    def heads_follow_seats(x):
        return strides(x)[0] == strides(x)[1] * x.shape[1]

    inputs = {"q": q, "k": k, "v": v}
    if isinstance(mask, mx.array):
        inputs["mask"] = mx.broadcast_to(mask, (*q.shape[:3], k.shape[2]))
    if q.shape[2] > _MAX_VECTOR_QUERIES:
        return {name: x for name, x in inputs.items() if strides(x)[-1] != 1}
    in_place = {
        "q": row_contiguous,
        "k": lambda x: strides(x)[-1] == 1 and heads_follow_seats(x),
        "v": lambda x: strides(x)[-1] == 1 and heads_follow_seats(x),
        "mask": lambda x: row_contiguous(x) or heads_follow_seats(x),
    }
    return {name: x for name, x in inputs.items() if not in_place[name](x)}
