// Talking to the server.

const TIMEOUT_MS = 20_000;

function outcomeOf(response) {
  if (response.ok) return "ok";
  if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) return "signed-out";
  if (response.status === 409) return "conflict";
  return response.status >= 500 || [408, 429].includes(response.status) ? "unreachable" : "refused";
}

export class Server {
  constructor({ urls, csrf }) {
    this.urls = urls;
    this.csrf = csrf;
  }

  /** Never throws: `outcome` is "ok", "conflict", "refused", "signed-out" or "unreachable". */
  async post(name, payload) {
    try {
      const response = await fetch(this.urls[name], {
        method: "POST",
        headers: { "Content-Type": "application/json", Accept: "application/json", "X-CSRFToken": this.csrf },
        body: JSON.stringify(payload),
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const isJson = response.headers.get("Content-Type")?.includes("json");
      return { outcome: outcomeOf(response), body: isJson ? await response.json() : {} };
    } catch {
      return { outcome: "unreachable", body: {} };
    }
  }
}

/** The messages in an error's body, however they are nested under field names. */
export const messagesIn = (body) =>
  typeof body === "string" ? [body] : Object.values(body ?? {}).flatMap(messagesIn);
