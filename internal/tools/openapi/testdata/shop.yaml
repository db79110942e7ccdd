openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: https://shop.test/v1
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      description: |
        <p>Newest first.</p>
        See the [guide](https://shop.test/guide).
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string, enum: [open, paid]}}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: created, in: query, style: deepObject, schema: {type: object, properties: {gt: {type: integer}}}}
        - {name: extra, in: query, schema: {type: object}}
        - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: "page[size]", in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
        - {name: api_key, in: query, required: true, schema: {type: string}}
        - {name: x-api-key, in: header, required: true, schema: {type: string}}
        - {name: X-Tenant, in: header, schema: {type: string}}
        - {name: Authorization, in: header, schema: {type: string}}
        - {name: Idempotency-Key, in: header, schema: {type: string}}
    post:
      operationId: createOrder
      requestBody:
        required: true
        content:
          application/xml: {schema: {$ref: "#/components/schemas/Order"}}
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
  /orders/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    put:
      operationId: moveOrder
      parameters:
        - {name: id, in: query, schema: {type: string}}
      requestBody:
        content:
          application/json: {schema: {properties: {id: {type: integer}}}}
    patch:
      operationId: patchOrder
      requestBody:
        content:
          application/json-patch+json: {schema: {type: array, items: {type: object}}}
    delete:
      requestBody:
        content:
          application/json: {schema: {required: [reason], properties: {reason: {type: string}, note: {type: string}}}}
  /charges:
    post:
      operationId: charge
      requestBody:
        content:
          application/x-www-form-urlencoded:
            encoding:
              expand: {style: deepObject, explode: true}
              tags: {explode: false}
            schema:
              properties:
                amount: {type: integer}
                expand: {type: array, items: {type: string}}
                tags: {type: array, items: {type: string}}
                lines: {type: array, items: {type: object}}
  /notes/{unlisted}:
    post:
      operationId: note
      requestBody: {content: {text/plain: {}}}
  /avatars:
    post:
      operationId: avatar
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {alt: {type: string}, image: {type: string, format: binary}}}
    put:
      operationId: upload
      requestBody: {content: {application/octet-stream: {}}}
    patch:
      operationId: broken
      parameters:
        - $ref: "#/components/parameters/Gone"
    get:
      operationId: search
      requestBody: {required: true, content: {application/json: {}}}
    delete:
      operationId: misspelled
      parameters:
        - {name: all, in: url}
components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-API-Key}
    query: {type: apiKey, in: query, name: api_key}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer, maximum: 9223372036854775807}}
  schemas:
    Stored:
      type: object
      required: [id]
      properties:
        id: {type: integer, readOnly: true}
    Order:
      allOf:
        - $ref: "#/components/schemas/Stored"
        - required: [item]
          properties:
            item: {$ref: "#/components/schemas/Item"}
            coupon: {type: string, nullable: true}
    Item:
      type: object
      properties:
        name: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Item"}}
