"""Talks to toolchat through a generated client: see docs/clients.md."""

import os

import toolchat_client as toolchat


def user(text: str) -> toolchat.Message:
    return toolchat.Message(role="user", content=toolchat.MessageContent(text))


def main() -> None:
    configuration = toolchat.Configuration(
        host=os.environ.get("TOOLCHAT_URL", "http://localhost:8080"), access_token=os.environ.get("TOOLCHAT_API_KEY")
    )
    client = toolchat.ApiClient(configuration)
    chat, runs = toolchat.ChatApi(client), toolchat.RunsApi(client)

    run = chat.chat(toolchat.ChatRequest(messages=[user("What is 123 * 456?")]))
    print(run.output)

    # The transcript goes back as it came, with the provider's state in it.
    messages = [*run.messages, user("And the weather in Paris?")]
    run = chat.chat(toolchat.ChatRequest(messages=messages))
    while run.status == "requires_action":
        for call in run.pending:
            print("Approving", call.name)
        decisions = [toolchat.Decision(tool_call_id=call.tool_call_id, approve=True) for call in run.pending]
        run = runs.decide_approvals(run.id, toolchat.ApprovalRequest(decisions=decisions))
    print(run.output)

    try:
        chat.chat(toolchat.ChatRequest(messages=messages, tools=["no_such_tool"]))
    except toolchat.ApiException as error:
        problem: toolchat.Problem = error.data
        print(problem.status, problem.code, problem.var_field)


if __name__ == "__main__":
    main()
