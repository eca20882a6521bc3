const root = document.getElementById("api");
SwaggerUIBundle({
  url: root.dataset.schema,
  domNode: root,
  validatorUrl: null,
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, "X-CSRFToken": root.dataset.csrf } }),
});
const dark = matchMedia("(prefers-color-scheme: dark)");
(dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches))();
