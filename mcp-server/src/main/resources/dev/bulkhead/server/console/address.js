// The page and its filters are in the address, as in #activity?denied=1, so a reload or a link shows the same.
export const pageName = () => location.hash.slice(1).split("?")[0];

export const parameters = () => Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));

export function addressOf(page, given) {
  const query = String(new URLSearchParams(Object.entries(given).filter(([, value]) => value)));
  return `#${page}${query && `?${query}`}`;
}

/** Changes the address without showing the page anew. */
export const remember = (page, changes) => history.replaceState(null, "", addressOf(page, { ...parameters(), ...changes }));
