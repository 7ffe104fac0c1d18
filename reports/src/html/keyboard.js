// Moving the keyboard's focus.

/** Focuses any element, without making it a stop for Tab if it was none. */
function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

const GRID_HELP = "The arrow keys move between cells, and Enter opens one.";

/** Makes a table one stop for Tab, within which the arrow keys move. Its buttons must have `tabindex=-1`. */
function walkable(grid) {
  let stop = grid.querySelector("button");
  stop?.setAttribute("tabindex", 0);
  function focusin({ target }) {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  }
  function keydown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const cell = event.target.closest("td");
    const row = cell.parentElement;
    const buttons = (cells) => cells.map((it) => it?.querySelector("button")).filter(Boolean);
    const inRow = buttons([...row.cells]);
    const inColumn = buttons([...grid.rows].map((it) => it.cells[cell.cellIndex]));
    const moves = {
      ArrowLeft: [inRow, -1],
      ArrowRight: [inRow, 1],
      Home: [inRow, -Infinity],
      End: [inRow, Infinity],
      ArrowUp: [inColumn, -1],
      ArrowDown: [inColumn, 1],
      PageUp: [inColumn, -10],
      PageDown: [inColumn, 10],
    };
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    const [line, steps] = moves[event.key];
    // A cell that is alone in its row or column must not be out of reach.
    const path = line.length > 1 ? line : [...grid.querySelectorAll("button")];
    focusOn(path[Math.max(0, Math.min(path.length - 1, path.indexOf(event.target) + steps))]);
  }
  return fill(grid, { focusin, keydown, "aria-description": GRID_HELP }, []);
}
