# A support bot: see docs/support-bot.md.
models:
  support:
    name: ${SUPPORT_MODEL}
    system: You answer a shop's customers about their orders. Staff check each refund, so ask for one when a customer does.
    tools: ["order_*"]

keys:
  web: {key: "${WEB_KEY}", models: [support]}
  staff: {key: "${STAFF_KEY}", oversees: [web], tools: []} # Decides, and calls no tool itself.

tools:
  builtin: []
  http:
    order_list:
      description: Lists the customer's orders.
      parameters:
        type: object
        properties: {customer: {type: string}}
        additionalProperties: false
      url: ${SHOP_URL}/customers/{customer}/orders
      headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
    order_refund:
      description: Refunds one of the customer's orders in full.
      parameters:
        type: object
        properties:
          customer: {type: string}
          id: {type: string, description: "The order's id, such as A-1."}
        required: [id]
        additionalProperties: false
      method: POST
      url: ${SHOP_URL}/customers/{customer}/orders/{id}/refund
      headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
  policy:
    - {match: "order_*", inject: {customer: user}}
    - {match: order_refund, approval: required}
