// Brings part of the page up to date with the server, touching only what differs, so that focus, scrolling,
// open panels and half-typed text survive. An element with data-keep stays as it is while that value stays the same.

function sameKind(old, fresh) {
  return old.nodeName === fresh.nodeName && old.id === fresh.id && old.dataset?.keep === fresh.dataset?.keep;
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if ("keep" in old.dataset) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  let here = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const named = child.id && document.getElementById(child.id);
    // Moving an element would take the focus from it, so what stands in its way goes instead.
    while (named && named.parentNode === old && here && here !== named) {
      const stale = here;
      here = here.nextSibling;
      stale.remove();
    }
    if (here && sameKind(here, child)) {
      patch(here, child);
      here = here.nextSibling;
    } else {
      old.insertBefore(child, here);
    }
  }
  while (here) {
    const stale = here;
    here = here.nextSibling;
    stale.remove();
  }
}

/** The reply to a GET, or an error. A session that has ended reloads the page, which leads to signing in. */
export async function get(url) {
  const reply = await fetch(url, { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(30_000) });
  if (reply.headers.has("HX-Refresh")) location.reload();
  if (!reply.ok || reply.headers.has("HX-Refresh")) throw new Error(`${url} replied ${reply.status}`);
  return reply;
}

/** Fetch this page again, with more query parameters, and patch each of its data-refresh regions. */
export async function refresh(parameters) {
  const address = location.href;
  const url = new URL(address);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  const page = new DOMParser().parseFromString(await (await get(url)).text(), "text/html");
  if (location.search !== new URL(address).search) return; // A filter has changed meanwhile.
  for (const fresh of page.querySelectorAll("[data-refresh]")) {
    const old = document.getElementById(fresh.id);
    patch(old, fresh);
    htmx.process(old);
  }
}
