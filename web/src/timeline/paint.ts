// Paints a draw list. Every decision about what goes where was made by the layout.
import { formatCount, formatNumber } from "../format";
import { Brush } from "./brush";
import { ROW_HEIGHT, rowOffset, type Lane } from "./lanes";
import { THIN_PX, type Bar, type Box, type LaneDrawing, type Level, type RowDrawing, type Scene } from "./layout";
import { sidesOf, type Arrow } from "./marks";
import type { Area, Slice } from "./model";
import { colorIndex, type Palette } from "./palette";
import type { Tick } from "./ruler";

const TEXT_PADDING = 4;
const BASELINE = 12.5;
const MIN_LABELLED_WIDTH = 26;
const MIN_COUNTED_WIDTH = 110;
const ARROW_HEAD_PX = 6;

export interface Decor {
  readonly palette: Palette;
  readonly ticks: readonly Tick[];
  readonly hovered: Slice | undefined;
  readonly selected: Slice | undefined;
  readonly area: Area | undefined;
  readonly arrows: readonly Arrow[];
  /** Slices whose labels lack it are dimmed. */
  readonly search: string;
  /** Of the pinned lanes. */
  readonly fixedHeight: number;
}

const labelColors = new WeakMap<readonly string[], { search: string; colors: Uint8Array }>();

/** For each label, its place among the palette's colours; the one past them if it is dimmed. */
function colorsOf(labels: readonly string[], { palette, search }: Decor): Uint8Array {
  let known = labelColors.get(labels);
  if (known?.search !== search) {
    const text = search.toLowerCase();
    const colors = Uint8Array.from(labels, (label) =>
      !text || label.toLowerCase().includes(text) ? colorIndex(palette, label) : palette.slices.length,
    );
    labelColors.set(labels, (known = { search, colors }));
  }
  return known.colors;
}

function paintBoxes(brush: Brush, boxes: readonly Box[], top: number): void {
  for (let i = 0; i < boxes.length; i++) {
    const { left, count } = boxes[i]!;
    let { right } = boxes[i]!;
    if (count === 1 && right - left > THIN_PX) right--;
    else while (boxes[i + 1]?.left === right && boxes[i + 1]!.right - right < THIN_PX) right = boxes[++i]!.right;
    brush.rect(left, top, right, top + ROW_HEIGHT - 1);
  }
}

function paintRow(brush: Brush, decor: Decor, labels: readonly string[], { top, row, boxes, crowds }: RowDrawing) {
  const { palette } = decor;
  const colors = colorsOf(labels, decor);
  const byColor: Box[][] = [];
  for (const box of boxes) (byColor[colors[row.names[box.index]!]!] ??= []).push(box);
  byColor.forEach((same, color) => {
    paintBoxes(brush.use(palette.slices[color] ?? palette.dimmed), same, top);
    brush.use(color < palette.slices.length ? palette.sliceText : palette.muted);
    for (const { left, right, index, count } of same) {
      if (right - left < MIN_LABELLED_WIDTH || count > 1) continue;
      brush.text(labels[row.names[index]!]!, left + TEXT_PADDING, top + BASELINE, right - left - 2 * TEXT_PADDING);
    }
  });

  brush.useHatch(`${palette.background}b0`);
  for (const { left, right } of crowds) if (right - left > 1) brush.rect(left, top, right, top + ROW_HEIGHT - 1);
  for (const { left, right, count } of crowds) {
    if (right - left < MIN_COUNTED_WIDTH) continue;
    const text = formatCount(count, "slice");
    paintTag(brush, palette, text, Math.round((left + right - brush.widthOf(text)) / 2) - TEXT_PADDING, top + 2);
  }
}

function paintTag(brush: Brush, palette: Palette, text: string, left: number, top: number): void {
  const width = Math.ceil(brush.widthOf(text));
  brush.use(`${palette.background}e0`).rect(left, top, left + width + 2 * TEXT_PADDING, top + 13);
  brush.use(palette.text).text(text, left + TEXT_PADDING, top + 10.5, width + 1);
}

function paintLevels(brush: Brush, palette: Palette, levels: readonly Level[], zeroY: number): void {
  brush.use(palette.accentFill);
  for (const { left, right, top, bottom } of levels)
    brush.rect(left, Math.min(top, zeroY), right, Math.max(bottom, zeroY));
  brush.use(palette.accent);
  levels.forEach(({ left, right, top, bottom }, index) => {
    brush.rect(left, top, right, bottom + 1);
    const previous = levels[index - 1];
    if (previous) brush.rect(left, Math.min(top, previous.bottom), left + 1, Math.max(bottom, previous.top) + 1);
  });
}

export function paintBars(brush: Brush, bars: readonly Bar[], top: number, bottom: number): void {
  for (const { left, right, share } of bars)
    brush.rect(left, bottom - Math.max(1, share * (bottom - top)), right, bottom);
}

function paintMark(brush: Brush, scene: Scene, lane: Lane, slice: Slice | undefined, thickness: number): void {
  if (slice?.trackKey !== lane.key) return;
  const { left, right } = sidesOf(slice, scene.view, scene.width);
  brush.context.lineWidth = thickness;
  brush.context.strokeRect(
    left - thickness / 2,
    lane.top + rowOffset(lane, slice.row) - thickness / 2,
    Math.max(1, right - left - 1) + thickness,
    ROW_HEIGHT - 1 + thickness,
  );
}

function isInArea(lane: Lane, { trackKeys }: Area): boolean {
  return lane.kind === "process"
    ? lane.folded && lane.tracks.some(({ key }) => trackKeys.has(key))
    : trackKeys.has(lane.key);
}

function paintLane(brush: Brush, scene: Scene, decor: Decor, drawing: LaneDrawing): void {
  const { palette, area } = decor;
  const { lane } = drawing;
  const [top, bottom] = [Math.max(lane.top, -1), Math.min(lane.top + lane.height, scene.height + 1)];
  if (drawing.kind === "header") {
    brush.use(lane.kind === "host" ? palette.hostHeader : palette.header).rect(0, top, scene.width, bottom);
    paintBars(brush.use(palette.busy), drawing.bars, lane.top + 4, bottom - 1);
  } else {
    brush.use(palette.background).rect(0, top, scene.width, bottom);
    brush.use(palette.grid);
    for (const { x } of decor.ticks) brush.rect(x, top, x + 1, bottom);
    const [from, to] = drawing.kind === "unloaded" ? [0, 0] : drawing.loaded;
    brush.useHatch(palette.border).rect(0, top, from, bottom);
    brush.rect(to, top, scene.width, bottom);
  }
  if (drawing.kind === "slices") for (const row of drawing.rows) paintRow(brush, decor, drawing.data.labels, row);
  if (drawing.kind === "counter" && drawing.series) {
    const { low, high } = drawing.series;
    paintLevels(brush, palette, drawing.levels, drawing.zeroY);
    paintTag(brush, palette, `${formatNumber(low)} to ${formatNumber(high)}`, 3, lane.top + 3);
  }
  brush.use(palette.border).rect(0, bottom - 1, scene.width, bottom);
  if (area && isInArea(lane, area)) {
    const { left, right } = sidesOf(area, scene.view, scene.width);
    brush.use(palette.areaFill).rect(left, top, right, bottom);
    brush.use(palette.accent).rect(left, top, left + 1, bottom);
    brush.rect(right - 1, top, right, bottom);
  }
  paintMark(brush, scene, lane, decor.hovered, 1);
  paintMark(brush, scene, lane, decor.selected, 2);
}

function paintArrows({ context }: Brush, palette: Palette, arrows: readonly Arrow[]): void {
  const [lines, heads] = [new Path2D(), new Path2D()];
  for (const { from, to } of arrows) {
    const bend = Math.min(60, Math.max(20, Math.abs(to.x - from.x) / 2));
    lines.moveTo(from.x, from.y);
    lines.bezierCurveTo(from.x + bend, from.y, to.x - ARROW_HEAD_PX - bend, to.y, to.x - ARROW_HEAD_PX, to.y);
    heads.moveTo(to.x, to.y);
    heads.lineTo(to.x - ARROW_HEAD_PX, to.y - ARROW_HEAD_PX / 2 - 0.5);
    heads.lineTo(to.x - ARROW_HEAD_PX, to.y + ARROW_HEAD_PX / 2 + 0.5);
    heads.closePath();
  }
  context.lineWidth = arrows.length > 10 ? 0.5 : 1.25;
  context.stroke(lines);
  context.fillStyle = palette.mark;
  context.fill(heads);
}

export function paint(canvas: HTMLCanvasElement, scene: Scene, decor: Decor): void {
  const brush = new Brush(canvas, scene);
  const { palette, fixedHeight } = decor;
  brush.context.strokeStyle = palette.mark;
  brush.use(palette.background).rect(0, 0, scene.width, scene.height);
  for (const drawing of scene.lanes) paintLane(brush, scene, decor, drawing);
  if (fixedHeight > 0) brush.use(palette.muted).rect(0, fixedHeight - 1, scene.width, fixedHeight);
  paintArrows(brush, palette, decor.arrows);
}
