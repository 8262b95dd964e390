"""Trains a small transformer with JAX. The software GPU computes nothing, so the loss is not checked."""

import argparse
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from common import marked, profiled

VOCABULARY, WIDTH, HEADS, LAYERS, BATCH, LENGTH = 512, 256, 4, 2, 32, 128
RATE = 1e-3


def first_weights(random: np.random.Generator) -> Any:
    def matrix(rows: int, columns: int) -> Any:
        return random.standard_normal((rows, columns), np.float32) / rows**0.5

    def layer() -> Any:
        return {
            "qkv": matrix(WIDTH, 3 * WIDTH),
            "out": matrix(WIDTH, WIDTH),
            "up": matrix(WIDTH, 4 * WIDTH),
            "down": matrix(4 * WIDTH, WIDTH),
        }

    return {
        "words": matrix(VOCABULARY, WIDTH),
        "layers": [layer() for _ in range(LAYERS)],
    }


def attend(layer: Any, x: Any) -> Any:
    qkv = (x @ layer["qkv"]).reshape(BATCH, LENGTH, 3 * HEADS, WIDTH // HEADS)
    query, key, value = jnp.split(qkv, 3, axis=2)
    mixed = jax.nn.dot_product_attention(query, key, value, is_causal=True)
    return mixed.reshape(x.shape) @ layer["out"]


def loss_of(weights: Any, tokens: Any) -> Any:
    x = weights["words"][tokens[:, :-1]]
    for layer in weights["layers"]:
        x += attend(layer, jax.nn.standardize(x))
        x += jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]
    odds = jax.nn.log_softmax(x @ weights["words"].T)
    return -jnp.take_along_axis(odds, tokens[:, 1:, None], axis=-1).mean()


def descend(weights: Any, tokens: Any) -> Any:
    loss, slopes = jax.value_and_grad(loss_of)(weights, tokens)
    return jax.tree.map(lambda w, slope: w - RATE * slope, weights, slopes), loss


def train(steps: int, load_seconds: float) -> None:
    random = np.random.default_rng(1)
    weights = jax.device_put(first_weights(random))
    train_step = jax.jit(descend, donate_argnums=0)
    for step in range(steps):
        with marked(f"step {step}"):
            with marked("load data"):
                time.sleep(load_seconds)
                batch = random.integers(0, VOCABULARY, (BATCH, LENGTH + 1), np.int32)
                tokens = jax.device_put(batch)
            weights, loss = train_step(weights, tokens)  # launches
            if load_seconds:
                float(loss)
    float(loss)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("steps", type=int)
    parser.add_argument("--profile", metavar="DIR", help="run jax.profiler too")
    parser.add_argument(
        "--load-seconds",
        type=float,
        default=0,
        help="wait for each step, and then take this long over the next batch",
    )
    options = parser.parse_args()
    jax.devices("rocm")
    with profiled(options.profile):
        train(options.steps, options.load_seconds)


main()
