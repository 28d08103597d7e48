// The lines that capture what a page needs.

export interface Recipe {
  readonly title: string;
  readonly jax: string;
  readonly tensorflow: string;
}

const JAX_STEPS = `with jax.profiler.trace(logdir):
    for step in range(10):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            state = jax.block_until_ready(train_step(state, next(batches)))`;

const TENSORFLOW_STEPS = `with tf.profiler.experimental.Profile(logdir):
    for step in range(10):
        with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
            train_step(next(batches))`;

const JAX_RUN = `with jax.profiler.trace(logdir):
    jax.block_until_ready(train_step(state, batch))`;

const JAX_XLA = `train_step = jax.jit(train_step)\n${JAX_RUN}`;

const TENSORFLOW_RUN = `with tf.profiler.experimental.Profile(logdir):
    train_step(batch)`;

const TENSORFLOW_XLA = `train_step = tf.function(train_step, jit_compile=True)\n${TENSORFLOW_RUN}`;

function tensorflowWith(option: string): string {
  return `options = tf.profiler.experimental.ProfilerOptions(${option})
with tf.profiler.experimental.Profile(logdir, options=options):
    train_step(batch)`;
}

export const RECIPES = {
  steps: { title: "To mark steps", jax: JAX_STEPS, tensorflow: TENSORFLOW_STEPS },
  ops: { title: "To capture ops", jax: JAX_RUN, tensorflow: TENSORFLOW_RUN },
  kernels: { title: "To capture kernels on a GPU", jax: JAX_RUN, tensorflow: tensorflowWith("device_tracer_level=1") },
  hlo: { title: "To capture XLA instructions", jax: JAX_XLA, tensorflow: TENSORFLOW_XLA },
  costs: { title: "To capture FLOPs and bytes, run this on a TPU", jax: JAX_XLA, tensorflow: TENSORFLOW_XLA },
  input: {
    title: "To capture the wait for input",
    jax: `with jax.profiler.trace(logdir):
    for step in range(10):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            with jax.profiler.TraceAnnotation("IteratorGetNext"):
                batch = next(batches)
            state = jax.block_until_ready(train_step(state, batch))`,
    tensorflow: `batches = iter(dataset)  # A tf.data.Dataset traces its own stages.\n${TENSORFLOW_STEPS}`,
  },
  memory: { title: "To capture allocations on a GPU", jax: JAX_RUN, tensorflow: tensorflowWith("host_tracer_level=2") },
} as const satisfies Record<string, Recipe>;

/** A report's reason names other views by their flags. Here they are pages. */
export function inPageWords(reason: string): string {
  return reason.replace(/(\. )?'?--view (\w)(\w*)'?/g, (_, stop: string | undefined, first: string, rest: string) => {
    return `${stop ? ". The" : "the"} ${first.toUpperCase()}${rest} page`;
  });
}
