const root = document.getElementById("api");

// The padlock's dialog takes a token with or without the word before it.
const withScheme = (token) => `Token ${token.trim().replace(/^Token\s+/i, "")}`;

function signed(request) {
  const { Authorization: token } = request.headers;
  const proof = token ? { Authorization: withScheme(token) } : { "X-CSRFToken": root.dataset.csrf };
  return { ...request, headers: { ...request.headers, ...proof } };
}

// A curl line is run in a terminal, which has no session.
function curlWithToken(Curl, { React }) {
  return (props) => {
    const token = props.request.getIn(["headers", "Authorization"]) ?? "Token YOUR_TOKEN";
    const request = props.request.deleteIn(["headers", "X-CSRFToken"]).setIn(["headers", "Authorization"], token);
    return React.createElement(Curl, { ...props, request });
  };
}

SwaggerUIBundle({
  url: root.dataset.schema,
  domNode: root,
  validatorUrl: null,
  requestInterceptor: signed,
  plugins: [() => ({ wrapComponents: { curl: curlWithToken } })],
});

const dark = matchMedia("(prefers-color-scheme: dark)");
function followColourScheme() {
  document.documentElement.classList.toggle("dark-mode", dark.matches);
}
dark.onchange = followColourScheme;
followColourScheme();
