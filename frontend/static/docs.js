// Shows the API's OpenAPI document.

SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null });
