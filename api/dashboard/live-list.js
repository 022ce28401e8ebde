// A list that follows the server. A row is always the same item's, and changes in place.

import { get, keepFresh, queryString } from "./client.js";
import { button, card, cells, div, patch, soft, table } from "./dom.js";

// The filters and the page live in the address, so that Back and a reload keep them.
function remember(query) {
  const [path] = location.hash.split("?");
  history.replaceState(
    history.state,
    "",
    `${path || "#/jobs"}?${queryString(query)}`.replace(/\?$/, ""),
  );
}

// `columns` is given the list's `refresh`, and `empty` says why there is no row.
export async function liveList({ signal, query }, kind, columns, empty, filters = {}) {
  const shown = columns(() => refresh(true));
  const [scroller, none, pager] = [table([], shown), soft(), div("row")];
  const [body, rows] = [scroller.querySelector("tbody"), new Map()];
  let cursors = query.get("after")?.split(",") ?? [];
  let latest, aimedAt, owed;
  body.onpointerover = (event) => (aimedAt = event.target.closest("button, input"));
  body.onpointerout = () => (aimedAt = null);

  function arrange(items) {
    const ids = new Set(items.map(({ id }) => id));
    for (const [id, row] of rows) if (!ids.has(id) && rows.delete(id)) row.remove();
    items.forEach(({ id }, index) => {
      if (!rows.has(id)) rows.set(id, body.insertRow(index));
    });
  }

  async function refresh(asked) {
    owed ||= asked; // a poll may overtake this request
    const request = (latest = get(kind, { after: cursors.at(-1), ...filters }));
    const { items, next } = await request;
    if (request !== latest) return;
    // No row moves away from under a pointer that is about to click in it.
    if (owed || !aimedAt?.isConnected) arrange(items);
    owed = false;
    for (const item of items) if (rows.has(item.id)) patch(rows.get(item.id), cells(item, shown));
    [scroller.hidden, none.hidden] = [!rows.size, rows.size > 0];
    patch(none, empty());
    patch(
      pager,
      cursors.length > 0 && button("Newer", () => turn(cursors.slice(0, -1))),
      next && button("Older", () => turn([...cursors, next]), { value: next }),
    );
  }

  function turn(to, changed = {}) {
    cursors = to;
    Object.assign(filters, changed);
    remember({ ...filters, study_id: null, after: cursors.join() });
    return refresh(true);
  }

  await refresh();
  keepFresh(signal, refresh);
  return { element: card(null, scroller, none, pager), filter: (changed) => turn([], changed) };
}
