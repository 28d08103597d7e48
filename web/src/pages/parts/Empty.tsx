// Why there is nothing to show, and how to capture it.
import { useState } from "preact/hooks";
import type { PageProps } from "../../shell/page";
import { inPageWords, type Recipe } from "./capture";

const FRAMEWORKS = { jax: "JAX", tensorflow: "TensorFlow", pytorch: "PyTorch", c: "C" } as const;
type Framework = keyof typeof FRAMEWORKS;

/** The formats that only one framework writes. */
const WRITERS: Readonly<Record<string, Framework>> = {
  kineto: "pytorch",
  run_metadata: "tensorflow",
  tfprof: "tensorflow",
  trace_proto: "tensorflow",
};

interface EmptyProps {
  page: PageProps;
  title: string;
  reason: string;
  recipe: Recipe;
  /** Where the format does not tell. */
  writer?: Framework | undefined;
}

export function Empty({ page, title, reason, recipe, writer = WRITERS[page.format] }: EmptyProps) {
  const offered = (Object.keys(FRAMEWORKS) as Framework[]).filter((name) => recipe[name] !== undefined);
  const [framework, setFramework] = useState(offered.find((name) => name === writer) ?? offered[0]);
  return (
    <section class="empty" aria-label={title}>
      <h2>{title}</h2>
      <p class="muted">{inPageWords(reason)}</p>
      <header>
        <h3>{recipe.title}</h3>
        <div class="segments" role="group" aria-label="Framework">
          {offered.map((name) => (
            <button key={name} aria-pressed={name === framework} onClick={() => setFramework(name)}>
              {FRAMEWORKS[name]}
            </button>
          ))}
        </div>
      </header>
      <pre class="recipe" tabIndex={0}>
        {framework && recipe[framework]}
      </pre>
    </section>
  );
}
