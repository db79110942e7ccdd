/* global SwaggerUIBundle */
SwaggerUIBundle({
  url: "openapi.yaml",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null, // The default sends the document's address to swagger.io.
});
