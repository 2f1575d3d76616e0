/** Runs in the browser. It hides rows and unpacks details, and builds no markup of its own. */
export const SCRIPT = `
const search = document.querySelector('input[type=search]');
const counter = document.querySelector('main > h2');
const total = counter.textContent;
const rows = [...document.querySelectorAll('.cluster')].map((row) => ({ row, text: row.dataset.words.toLowerCase() }));

function narrow() {
  const state = document.querySelector('input[name=state]:checked').value;
  const words = search.value.toLowerCase().split(/\\s+/);
  for (const { row, text } of rows) {
    row.hidden = (state !== 'all' && row.dataset.state !== state) || !words.every((word) => text.includes(word));
  }
  const shown = rows.filter(({ row }) => !row.hidden).length;
  counter.textContent = shown === rows.length ? total : shown + ' of ' + total;
}

async function unpack({ target }) {
  const body = target.querySelector(':scope > [data-packed]');
  if (!body) return;
  const bytes = Uint8Array.from(atob(body.dataset.packed), (byte) => byte.charCodeAt(0));
  delete body.dataset.packed;
  body.innerHTML = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).text();
}

addEventListener('toggle', unpack, { capture: true });
addEventListener('input', narrow);
// A browser may restore the filters of an earlier visit.
addEventListener('pageshow', narrow);
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
`;
