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

let wanted = [];
let isFetching = false;

// One at a time: a browser has few connections, and a decision must never wait for one.
export async function fetchAhead(numbers) {
  wanted = numbers.map((number) => media(number, "large"));
  if (isFetching) return;
  isFetching = true;
  while (wanted.length) {
    await Object.assign(new Image(), { src: wanted.shift() })
      .decode()
      .catch(() => {});
  }
  isFetching = false;
}
