import { formatCount, formatDuration, formatNumber, formatTime } from "../../format";
import type { Hit, Point, Size } from "../layout";

const OFFSET_PX = 14;

function describe(hit: Exclude<Hit, { kind: "header" }>): [name: string, figure: string, remark: string] {
  if (hit.kind === "sample")
    return [hit.track.name, `${formatNumber(hit.value)} ${hit.track.unit}`, `at ${formatTime(hit.timePs)}`];
  const { label, startPs, endPs } = hit.slice;
  if (hit.count > 1)
    return [`${label}, and others`, `${formatCount(hit.count, "slice")} merged.`, "Double-click to zoom in."];
  return [label, formatDuration(endPs - startPs), `at ${formatTime(startPs)}`];
}

/** Opens towards the middle of the canvas, where there is room. */
export function Tooltip({ hit, point: { x, y }, size }: { hit: Hit; point: Point; size: Size }) {
  if (hit.kind === "header") return null;
  const place = {
    ...(x < size.width / 2 ? { left: `${x + OFFSET_PX}px` } : { right: `${size.width - x + OFFSET_PX}px` }),
    ...(y < size.height / 2 ? { top: `${y + OFFSET_PX}px` } : { bottom: `${size.height - y + OFFSET_PX}px` }),
  };
  const [name, figure, remark] = describe(hit);
  return (
    <div class="lane-tooltip" role="tooltip" style={place}>
      <div class="lane-tooltip-name">{name}</div>
      <strong>{figure}</strong> <span class="muted">{remark}</span>
    </div>
  );
}
