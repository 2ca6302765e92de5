interface Upload {
  method: string;
  headers: Headers;
  body: XMLHttpRequestBodyInit | undefined;
  signal: AbortSignal;
}

/** Like `fetch`, which cannot tell how much of a request has gone out. */
export function upload(
  url: string,
  { method, headers, body, signal }: Upload,
  onProgress: (sentBytes: number, totalBytes: number) => void,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();

    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "blob";
    headers.forEach((value, name) => request.setRequestHeader(name, value));

    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    request.onload = () => resolve(responseOf(request));
    request.onerror = () => reject(new Error("the upload broke off"));
    request.onabort = request.onerror;
    signal.addEventListener("abort", () => request.abort(), { once: true });
    request.send(body);
  });
}

function responseOf(request: XMLHttpRequest): Response {
  const headers = new Headers();
  for (const [, name = "", value = ""] of request.getAllResponseHeaders().matchAll(/^([^:]+): (.*)$/gm)) {
    headers.append(name.trim(), value);
  }

  // Some statuses must have no body, not even an empty one.
  const body = request.response as Blob | null;
  return new Response(body?.size ? body : null, { status: request.status, headers });
}
