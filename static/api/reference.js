const domNode = document.getElementById("reference");
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, deepLinking: true, defaultModelsExpandDepth: 0 });
