import { useState } from "preact/hooks";
import type { FlameNode } from "../../api/selection";
import { layoutFlame } from "../../flame";
import { formatCount, formatDuration } from "../../format";
import { ROW_HEIGHT } from "../lanes";
import { colorIndex, type Palette } from "../palette";

const LEAST_WIDTH = 0.003;
const LEAST_LABELLED_WIDTH = 0.04;

/** A click widens a cell to the whole graph; one on a cell above it leads back. */
export function Flame({ nodes, palette }: { nodes: readonly FlameNode[]; palette: Palette }) {
  const [focus, setFocus] = useState(-1);
  const tree = { parents: nodes.map(({ parent }) => parent), sizes: nodes.map(({ totalPs }) => Number(totalPs)) };
  const cells = layoutFlame(tree, focus, LEAST_WIDTH);
  const wholePs = nodes.reduce((sum, node) => sum + (node.parent < 0 ? node.totalPs : 0n), 0n);
  return (
    <div class="flame" role="group" aria-label="Flame graph">
      {cells.map(({ place, depth, left, width }) => {
        const node = nodes[place];
        const text = `${node?.name ?? "All"} · ${formatDuration(node?.totalPs ?? wholePs)}`;
        const share =
          node &&
          `${((100 * Number(node.totalPs)) / Number(wholePs)).toFixed(1)}% of all, ${formatCount(node.occurrences, "slice")}`;
        return (
          <button
            key={place}
            title={share ? `${text}\n${share}` : text}
            style={{
              top: `${depth * ROW_HEIGHT}px`,
              left: `${left * 100}%`,
              width: `${width * 100}%`,
              ...(node && {
                backgroundColor: palette.slices[colorIndex(palette, node.name)],
                color: palette.sliceText,
              }),
            }}
            onClick={() => setFocus(place)}
          >
            {width >= LEAST_LABELLED_WIDTH && text}
          </button>
        );
      })}
    </div>
  );
}
