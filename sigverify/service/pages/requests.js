// Calling the service.

export class Refused extends Error {
  constructor(status, { code, message, candidates }) {
    super(message);
    Object.assign(this, { status, code, candidates });
  }
}

export async function request(token, method, path, body) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" };
  let response, answer;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new Refused(0, { code: "unreachable", message: "The service did not answer. Please try again." });
  }
  if (!response.ok) throw new Refused(response.status, answer.error);
  return answer;
}
