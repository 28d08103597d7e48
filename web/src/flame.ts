// The layout of a flame graph.

/** `left` and `width` are shares of the graph's width. */
export interface FlameCell {
  /** -1 for the cell that stands for everything. */
  readonly place: number;
  readonly depth: number;
  readonly left: number;
  readonly width: number;
}

export interface FlameTree {
  /** -1 for a root. */
  readonly parents: readonly number[];
  /** Each includes its children's. */
  readonly sizes: readonly number[];
}

/**
 * The node at `focus` and its ancestors take the whole width. Children are under their parent, the largest first.
 * Cells are in order of depth, and then from left to right.
 */
export function layoutFlame({ parents, sizes }: FlameTree, focus: number, leastWidth: number): FlameCell[] {
  const children = Array.from({ length: parents.length + 1 }, (): number[] => []);
  parents.forEach((parent, place) => children[parent + 1]!.push(place));
  const whole = focus < 0 ? children[0]!.reduce((sum, place) => sum + sizes[place]!, 0) : sizes[focus]!;

  const path = [focus];
  for (let place = focus; place >= 0;) path.unshift((place = parents[place]!));
  const cells: FlameCell[] = path.map((place, depth) => ({ place, depth, left: 0, width: 1 }));
  for (let next = cells.length - 1; next < cells.length; next++) {
    const parent = cells[next]!;
    let { left } = parent;
    for (const place of children[parent.place + 1]!.sort((a, b) => sizes[b]! - sizes[a]!)) {
      const width = sizes[place]! / whole;
      if (width >= leastWidth) cells.push({ place, depth: parent.depth + 1, left, width });
      left += width;
    }
  }
  return cells;
}
