// Requests to the server. The token leaves the address bar at once and then travels in a header.

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  sessionStorage.token = address.searchParams.get("token");
  if (address.searchParams.has("reviewer")) sessionStorage.reviewer = address.searchParams.get("reviewer");
  history.replaceState(null, "", `/${address.hash}`);
}

const LOST = "The server does not answer. Your earlier tags are safe. Is “raresift review” still running?";

async function request(path, options) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" };
    response = await fetch(`/api/${path}`, { ...options, headers });
  } catch {
    throw new Error(LOST);
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server failed (${response.status}). Its terminal says why.`);
}

export async function get(path, query = {}, options = {}) {
  return (await request(`${path}?${new URLSearchParams(query)}`, options)).json();
}

export async function post(path, body, options = {}) {
  return (await request(path, { ...options, method: "POST", body: JSON.stringify(body) })).json();
}

export async function download(path, query, name) {
  const file = await (await request(`${path}?${new URLSearchParams(query)}`)).blob();
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
