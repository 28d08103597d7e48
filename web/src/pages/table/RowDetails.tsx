// Every column of one row, in full.
import type { ComponentChildren } from "preact";
import { textOf, type Cell, type Values } from "../../api/tables";
import { Icon, IconButton } from "../../shell/Icon";
import { formatterOf } from "../units";
import { titleOf } from "./columns";

const LONG_CHARACTERS = 300;

interface RowDetailsProps {
  values: Values;
  /** Columns keep their own names, and blank ones are listed too. */
  isPlain: boolean;
  link: string | undefined;
  onClose: () => void;
  /** Links to other pages. */
  children?: ComponentChildren;
}

function Fact({ name, cell, isPlain }: { name: string; cell: Cell | undefined; isPlain: boolean }) {
  const shown = formatterOf(name)(cell);
  const exact = textOf(cell);
  // A query's result is wanted to the last digit; in a report, that is so of whole picoseconds and bytes.
  const isRounded = shown.replaceAll(",", "") !== exact && (isPlain || /(_ps|bytes)$/.test(name));
  const unit = isPlain ? "" : name.endsWith("_ps") ? " ps" : " B";
  return (
    <div class={shown.length > 26 ? "fact-long" : undefined}>
      <dt>{isPlain ? name : titleOf(name)}</dt>
      <dd>
        {cell === null ? <span class="muted">NULL</span> : shown}
        {isRounded && shown !== exact + unit && <span class="muted fact-exact">{exact + unit}</span>}
      </dd>
    </div>
  );
}

export function RowDetails({ values, isPlain, link, onClose, children }: RowDetailsProps) {
  const names = Object.keys(values).filter((name) => isPlain || textOf(values[name]) !== "");
  // The name leads, unless it is so long that it would push the numbers off the screen.
  const rank = (name: string) => (textOf(values[name]).length > LONG_CHARACTERS ? 2 : name === "name" ? 0 : 1);
  if (!isPlain) names.sort((a, b) => rank(a) - rank(b));
  return (
    <section class="row-details" aria-label="Row details">
      <header>
        {link ? (
          <a class="button" href={link}>
            <Icon name="timeline" />
            Show on the timeline
          </a>
        ) : (
          <h2>Details</h2>
        )}
        <IconButton icon="close" label="Close the details" onClick={onClose} />
      </header>
      <p class="row-links">{children}</p>
      <dl tabIndex={0}>
        {names.map((name) => (
          <Fact key={name} name={name} cell={values[name]} isPlain={isPlain} />
        ))}
      </dl>
    </section>
  );
}
