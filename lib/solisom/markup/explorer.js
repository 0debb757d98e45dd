// Turn the legends and maps into controls that list their rows. Row text never becomes HTML.
{
  const ROWS_PER_CLICK = 500;
  const { file, checksum } = document.currentScript.dataset;
  const explorer = document.querySelector("figure.solisom .explorer");
  explorer.append(document.currentScript.previousElementSibling.content);
  const status = explorer.querySelector("[role=status]");
  const table = explorer.querySelector(".scroll");
  const moreButton = explorer.querySelector(".more");
  let listingRequest = null;
  let selected = null;

  // Resolves to undefined if the file is missing, or was written for another report.
  const loadListing = () =>
    new Promise((resolve) => {
      const script = document.createElement("script");
      script.onload = () => resolve(window.solisomRows?.[checksum]);
      script.onerror = () => resolve(undefined);
      script.src = `${file}?${checksum}`;
      document.head.append(script);
    });

  const createCell = (tag, textContent, properties) =>
    Object.assign(document.createElement(tag), { textContent }, properties);

  const showRows = ({ titles, columns }, indices) => {
    const body = table.querySelector("tbody");
    table.querySelector("thead tr").replaceChildren(...titles.map((title) => createCell("th", title, { scope: "col" })));
    moreButton.onclick = () => {
      for (const index of indices.slice(body.rows.length, body.rows.length + ROWS_PER_CLICK)) {
        const texts = columns.map((column) => column[index]);
        body.insertRow().append(...texts.map((text) => createCell("td", text, { className: text.length > 22 ? "long" : "short" })));
      }
      moreButton.hidden = body.rows.length === indices.length;
    };
    body.replaceChildren();
    moreButton.onclick();
    table.hidden = !indices.length;
    table.scrollTop = 0;
  };

  const selectControl = async (control) => {
    const { kind, code, name, count } = control.dataset;
    selected = control;
    for (const other of explorer.querySelectorAll("[data-kind]")) {
      other.setAttribute("aria-pressed", other.dataset.kind === kind && other.dataset.code === code);
    }
    const rows = `${(+count).toLocaleString("en")} row${count === "1" ? "" : "s"}`;
    status.textContent = kind === "Cluster" && isNaN(name) ? `In no cluster: ${rows}.` : `${kind} ${name} has ${rows}.`;
    status.scrollIntoView({ block: "nearest" });
    listingRequest ??= loadListing();
    const listing = await listingRequest;
    if (selected !== control) return;
    selected = null;
    if (listing) {
      showRows(listing, listing.codes[kind].flatMap((rowCode, index) => (rowCode === +code ? [index] : [])));
    } else {
      listingRequest = null;
      if (+count) status.append(` The list needs the ${file} that was written with this page, in the same directory.`);
    }
  };

  for (const entry of explorer.querySelectorAll(".entry")) {
    const button = document.createElement("button");
    for (const { name, value } of entry.attributes) button.setAttribute(name, value);
    button.append(...entry.childNodes);
    button.onclick = () => selectControl(button);
    entry.replaceWith(button);
  }
  for (const cell of explorer.querySelectorAll("polygon")) {
    cell.setAttribute("role", "button");
    if (+cell.dataset.count) cell.setAttribute("tabindex", 0);
    cell.onclick = () => selectControl(cell);
    cell.onkeydown = ({ key }) => key === "Enter" && selectControl(cell);
  }
  const controls = explorer.querySelector("polygon") ? "a button or a cell" : "a button";
  status.textContent = `Choose ${controls} to list its rows, if ${file} is beside this page.`;
}
