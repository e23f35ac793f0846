// Talking to the server.

export async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Start lifeclef review again, and repeat the key.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new Error(typeof answer.detail === "string" ? answer.detail : "The server failed.");
}

export const run = await request("/overview");
export const commonNames = new Map(run.common);
export const ask = (path, body) => request(`/${run.edition}/${path}`, body);
export const media = (number, look, part = "picture") =>
  `/${run.edition}/media/${number}/${look}/${part}`;

const pictures = new Map();
let wanted = [];
let isFetching = false;

// Gives a record's picture, which is already decoded if it was fetched ahead.
export function pictureOf(number) {
  if (!pictures.get(number)?.naturalWidth) {
    pictures.set(number, Object.assign(new Image(), { src: media(number, "large") }));
  }
  return pictures.get(number);
}

// One at a time: a browser has few connections, and a decision must never wait for one.
export async function fetchAhead(numbers) {
  wanted = [...numbers];
  for (const number of pictures.keys()) if (!numbers.includes(number)) pictures.delete(number);
  if (isFetching) return;
  isFetching = true;
  while (wanted.length) {
    await pictureOf(wanted.shift())
      .decode()
      .catch(() => {});
  }
  isFetching = false;
}
