// Why there is nothing to show, and how to capture it.
import { useState } from "preact/hooks";
import { inPageWords, type Recipe } from "./capture";

const FRAMEWORKS = ["JAX", "TensorFlow", "PyTorch"] as const;

export function Empty({ title, reason, recipe }: { title: string; reason: string; recipe: Recipe }) {
  const [framework, setFramework] = useState<(typeof FRAMEWORKS)[number]>("JAX");
  return (
    <section class="empty" aria-label={title}>
      <h2>{title}</h2>
      <p class="muted">{inPageWords(reason)}</p>
      <header>
        <h3>{recipe.title}</h3>
        <div class="segments" role="group" aria-label="Framework">
          {FRAMEWORKS.map((name) => (
            <button key={name} aria-pressed={name === framework} onClick={() => setFramework(name)}>
              {name}
            </button>
          ))}
        </div>
      </header>
      {framework === "PyTorch" ? (
        <p class="recipe">
          Contrail does not read the trace JSON of torch.profiler yet. It reads the .xplane.pb files of JAX and
          TensorFlow.
        </p>
      ) : (
        <pre class="recipe" tabIndex={0}>
          {framework === "JAX" ? recipe.jax : recipe.tensorflow}
        </pre>
      )}
    </section>
  );
}
