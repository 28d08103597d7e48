// Drawing on a canvas in CSS pixels.
import type { Size } from "./layout";

const FONT = "11px system-ui, sans-serif";
const HATCH_PX = 5;

const characterWidths = new Map<string, number>();
const hatches = new Map<string, CanvasPattern | null>();

export class Brush {
  readonly context: CanvasRenderingContext2D;
  private readonly ratio = devicePixelRatio;

  constructor(canvas: HTMLCanvasElement, size: Size) {
    const [width, height] = [Math.round(size.width * this.ratio), Math.round(size.height * this.ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.context = canvas.getContext("2d")!;
    this.context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    this.context.font = FONT;
  }

  /** Setting a colour costs more than a rectangle does, so `rect` keeps the last. */
  use(color: string | CanvasPattern): this {
    this.context.fillStyle = color;
    return this;
  }

  /** Diagonal lines of that colour. */
  useHatch(color: string): this {
    if (!hatches.has(color)) {
      const tile = Object.assign(document.createElement("canvas"), { width: HATCH_PX, height: HATCH_PX });
      const context = tile.getContext("2d")!;
      context.fillStyle = color;
      for (let x = 0; x < HATCH_PX; x++) context.fillRect(x, HATCH_PX - 1 - x, 1, 1);
      hatches.set(color, this.context.createPattern(tile, "repeat"));
    }
    return this.use(hatches.get(color) ?? "transparent");
  }

  /** Fills whole device pixels, so that edges stay sharp at a fractional pixel ratio. */
  rect(left: number, top: number, right: number, bottom: number): void {
    const [x, y] = [this.snap(left), this.snap(top)];
    this.context.fillRect(x, y, this.snap(right) - x, this.snap(bottom) - y);
  }

  widthOf(text: string): number {
    let width = 0;
    for (const character of text) width += this.characterWidth(character);
    return width;
  }

  /** As much of `text` as fits in `room`. */
  text(text: string, left: number, baseline: number, room: number): void {
    this.context.fillText(this.fit(text, room), left, baseline, room);
  }

  private fit(text: string, room: number): string {
    const roomIfCut = room - this.characterWidth("…");
    let [width, cut] = [0, 0];
    for (const character of text) {
      width += this.characterWidth(character);
      if (width > room) return cut < 2 ? "" : text.slice(0, cut) + "…";
      if (width <= roomIfCut) cut += character.length;
    }
    return text;
  }

  private characterWidth(character: string): number {
    let width = characterWidths.get(character);
    if (width === undefined) characterWidths.set(character, (width = this.context.measureText(character).width));
    return width;
  }

  private snap(value: number): number {
    return Math.round(value * this.ratio) / this.ratio;
  }
}
