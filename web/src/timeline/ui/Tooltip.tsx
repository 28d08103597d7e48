import { formatDuration, formatNumber, formatTime } from "../../format";
import type { Hit, Point, Size } from "../layout";

const OFFSET_PX = 14;

/** Opens towards the middle of the canvas, where there is room. */
export function Tooltip({ hit, point: { x, y }, size }: { hit: Hit; point: Point; size: Size }) {
  if (hit.kind === "header") return null;
  const place = {
    ...(x < size.width / 2 ? { left: `${x + OFFSET_PX}px` } : { right: `${size.width - x + OFFSET_PX}px` }),
    ...(y < size.height / 2 ? { top: `${y + OFFSET_PX}px` } : { bottom: `${size.height - y + OFFSET_PX}px` }),
  };
  const [name, figure, timePs] =
    hit.kind === "slice"
      ? [hit.slice.name, formatDuration(hit.slice.endPs - hit.slice.startPs), hit.slice.startPs]
      : [hit.track.name, `${formatNumber(hit.value)} ${hit.track.unit}`, hit.timePs];
  return (
    <div class="tooltip" role="tooltip" style={place}>
      <div class="tooltip-name">{name}</div>
      <strong>{figure}</strong> <span class="muted">at {formatTime(timePs)}</span>
    </div>
  );
}
