// Paints a draw list. Every decision about what goes where was made by the layout.
import { ROW_HEIGHT } from "./lanes";
import type { LaneDrawing, Level, Mark, RowDrawing, Scene } from "./layout";
import { sliceColor, type Palette } from "./palette";
import type { Tick } from "./ruler";

const FONT = "11px system-ui, sans-serif";
const TEXT_PADDING = 4;
const MIN_LABELLED_WIDTH = 26;
/** Narrower slices would vanish if they gave a pixel to the gap after them. */
const MIN_GAPPED_WIDTH = 4;
const STRIPE_ALPHA = 0.65;

export interface Decor {
  readonly palette: Palette;
  readonly ticks: readonly Tick[];
  readonly hovered: Mark | undefined;
  readonly selected: Mark | undefined;
}

type Context = CanvasRenderingContext2D;

/** Fills whole device pixels, so that edges stay sharp at a fractional pixel ratio. */
function fill(context: Context, color: string, left: number, top: number, right: number, bottom: number): void {
  const snap = (value: number) => Math.round(value * devicePixelRatio) / devicePixelRatio;
  context.fillStyle = color;
  context.fillRect(snap(left), snap(top), snap(right) - snap(left), snap(bottom) - snap(top));
}

const characterWidths = new Map<string, number>();

function characterWidth(context: Context, character: string): number {
  let width = characterWidths.get(character);
  if (width === undefined) characterWidths.set(character, (width = context.measureText(character).width));
  return width;
}

function fitText(context: Context, text: string, room: number): string {
  const roomIfCut = room - characterWidth(context, "…");
  let [width, cut] = [0, 0];
  for (const character of text) {
    width += characterWidth(context, character);
    if (width > room) return cut < 2 ? "" : text.slice(0, cut) + "…";
    if (width <= roomIfCut) cut += character.length;
  }
  return text;
}

function paintRow(context: Context, palette: Palette, { top, row, boxes }: RowDrawing): void {
  let thinUntil = -1;
  for (const { left, right, index } of boxes) {
    const { name } = row.slices[index]!;
    const [width, bottom, color] = [right - left, top + ROW_HEIGHT - 1, sliceColor(palette, name)];
    const followsThin = left === thinUntil;
    if (width < MIN_GAPPED_WIDTH) {
      // Stripes keep a run of thin slices of one colour from passing for a single long one.
      context.globalAlpha = followsThin && left % 2 === 1 ? STRIPE_ALPHA : 1;
      fill(context, color, left, top, right, bottom);
      context.globalAlpha = 1;
      thinUntil = right;
      continue;
    }
    fill(context, color, followsThin ? left + 1 : left, top, right - 1, bottom);
    if (width < MIN_LABELLED_WIDTH) continue;
    const room = width - 2 * TEXT_PADDING;
    context.fillStyle = palette.sliceText;
    context.fillText(fitText(context, name, room), left + TEXT_PADDING, bottom - 4.5, room);
  }
}

function paintLevels(context: Context, palette: Palette, levels: readonly Level[], zeroY: number): void {
  let previous: Level | undefined;
  for (const level of levels) {
    const { left, right, top, bottom } = level;
    fill(context, palette.counterFill, left, Math.min(top, zeroY), right, Math.max(bottom, zeroY));
    fill(context, palette.counterLine, left, top, right, bottom + 1);
    if (previous)
      fill(
        context,
        palette.counterLine,
        left,
        Math.min(top, previous.bottom),
        left + 1,
        Math.max(bottom, previous.top) + 1,
      );
    previous = level;
  }
}

function paintLane(context: Context, palette: Palette, drawing: LaneDrawing, width: number): void {
  const { top, height } = drawing.lane;
  if (drawing.kind === "header") {
    fill(context, palette.header, 0, top, width, top + height);
    const middle = top + height / 2;
    for (const { left, right } of drawing.busy) fill(context, palette.busy, left, middle - 3, right, middle + 2);
  } else if (drawing.kind === "slices") {
    for (const row of drawing.rows) paintRow(context, palette, row);
  } else if (drawing.kind === "counter") {
    paintLevels(context, palette, drawing.levels, drawing.zeroY);
  }
  fill(context, palette.border, 0, top + height - 1, width, top + height);
}

function paintMark(context: Context, palette: Palette, { left, right, top }: Mark, thickness: number): void {
  context.strokeStyle = palette.mark;
  context.lineWidth = thickness;
  context.strokeRect(
    left - thickness / 2,
    top - thickness / 2,
    Math.max(1, right - left - 1) + thickness,
    ROW_HEIGHT - 1 + thickness,
  );
}

export function paint(canvas: HTMLCanvasElement, scene: Scene, { palette, ticks, hovered, selected }: Decor): void {
  const context = canvas.getContext("2d");
  if (!context) return;
  const [width, height] = [Math.round(scene.width * devicePixelRatio), Math.round(scene.height * devicePixelRatio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.font = FONT;

  fill(context, palette.background, 0, 0, scene.width, scene.height);
  for (const { x } of ticks) fill(context, palette.grid, x, 0, x + 1, scene.height);
  for (const drawing of scene.lanes) if (drawing.kind !== "header") paintLane(context, palette, drawing, scene.width);
  if (hovered) paintMark(context, palette, hovered, 1);
  if (selected) paintMark(context, palette, selected, 2);
  for (const drawing of scene.lanes) if (drawing.kind === "header") paintLane(context, palette, drawing, scene.width);
}
