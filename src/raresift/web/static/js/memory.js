// What the browser keeps of a project: notes that are not saved yet, and changes that are not confirmed.

let place;

export const rememberFor = (project) => (place = project);

function shelf(storage, name) {
  const key = (id) => `${place} ${name} ${id}`;
  return {
    get: (id = "") => JSON.parse(storage.getItem(key(id))),
    set: (value, id = "") => storage.setItem(key(id), JSON.stringify(value)),
    drop: (id = "") => storage.removeItem(key(id)),
  };
}

export const drafts = shelf(localStorage, "note"); // by row id
export const unconfirmed = shelf(localStorage, "unconfirmed"); // by reviewer
export const givenOn = shelf(localStorage, "given"); // the card and selection of each verdict, for undo
export const exploring = shelf(sessionStorage, "explore"); // its search, filters, order and page
export const shownCard = shelf(sessionStorage, "card");
