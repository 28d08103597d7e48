"""Profiles many short JAX steps on the CPU: eight 32 by 32 tanh layers under SGD.  usage: jax_job.py LOGDIR STEPS"""

import sys

import jax
import jax.numpy as jnp

LAYERS, WIDTH, BATCH = 8, 32, 64


def objective(layers: list[jax.Array], activations: jax.Array) -> jax.Array:
    for depth in range(LAYERS):
        with jax.named_scope(f"layer{depth}"):
            activations = jnp.tanh(jnp.dot(activations, layers[depth]))
    return jnp.mean(activations**2)


def descend(layers: list[jax.Array], batch: jax.Array) -> tuple[list[jax.Array], jax.Array]:
    loss, slopes = jax.value_and_grad(objective)(layers, batch)
    return jax.tree.map(lambda layer, slope: layer - 0.01 * slope, layers, slopes), loss


def main(logdir: str, steps: int) -> None:
    layers = list(0.1 * jax.random.normal(jax.random.key(0), (LAYERS, WIDTH, WIDTH)))
    batch, compiled = jnp.ones((BATCH, WIDTH)), jax.jit(descend)
    compiled(layers, batch)[1].block_until_ready()
    jax.profiler.start_trace(logdir)
    for step in range(steps):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            layers, loss = compiled(layers, batch)
            loss.block_until_ready()
    jax.profiler.stop_trace()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
