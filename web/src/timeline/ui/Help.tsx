import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../../shell/Icon";

/** Keys, the pointer's way, and what they do. */
const CONTROLS: readonly (readonly [keys: string, pointer: string, action: string])[] = [
  ["W S", "Wheel or pinch", "Zoom in and out"],
  ["A D", "Drag, or a sideways wheel", "Pan"],
  ["↑ ↓", "Drag, or Shift + wheel", "Scroll through the tracks"],
  ["F", "Double-click", "Fit the selection; again, the whole trace"],
  ["[ ]", "Click a step", "Go to the previous or the next step"],
  ["Enter", "Click", "Select a slice"],
  ["← → ↑ ↓", "", "Move the selection between slices"],
  ["M", "Shift + drag, or drag on the ruler", "Sum up an area; M takes the selected slice's time, or the view's"],
  ["/", "", "Search"],
  ["N Shift+N", "", "Go to the next or the previous match"],
  ["Esc", "Click beside the slices", "Clear the selection"],
  ["?", "", "Show this list"],
];

export function Help({ onClose }: { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const close = () => dialog.current!.close();
  return (
    <dialog
      class="help"
      ref={dialog}
      aria-label="Keys"
      onClose={onClose}
      onClick={(event) => event.target === dialog.current && close()}
    >
      <header>
        <h2>Keys</h2>
        <IconButton icon="close" label="Close (Esc)" onClick={close} />
      </header>
      <table>
        <tbody>
          {CONTROLS.map(([keys, pointer, action]) => (
            <tr key={keys}>
              <td>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </td>
              <td>{action}</td>
              <td class="muted">{pointer}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </dialog>
  );
}
