import java.util.ArrayList;
import java.util.List;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.ChatApi;
import org.openapitools.client.api.RunsApi;
import org.openapitools.client.model.*;

/** Talks to toolchat through a generated client: see docs/clients.md. */
public class Main {
  public static void main(String[] args) throws Exception {
    ApiClient client = new ApiClient();
    client.updateBaseUri(System.getenv().getOrDefault("TOOLCHAT_URL", "http://localhost:8080"));
    String key = System.getenv().getOrDefault("TOOLCHAT_API_KEY", "");
    client.setRequestInterceptor(request -> request.header("Authorization", "Bearer " + key));
    ChatApi chat = new ChatApi(client);
    RunsApi runs = new RunsApi(client);

    Run run = chat.chat(new ChatRequest().addMessagesItem(user("What is 123 * 456?")), null);
    System.out.println(run.getOutput());

    // The transcript goes back as it came, with the provider's state in it.
    List<Message> messages = new ArrayList<>(run.getMessages());
    messages.add(user("And the weather in Paris?"));
    run = chat.chat(new ChatRequest().messages(messages), null);
    while (run.getStatus().equals("requires_action")) {
      ApprovalRequest approvals = new ApprovalRequest();
      for (Pending call : run.getPending()) {
        System.out.println("Approving " + call.getName());
        approvals.addDecisionsItem(new Decision().toolCallId(call.getToolCallId()).approve(true));
      }
      run = runs.decideApprovals(run.getId(), approvals, null);
    }
    System.out.println(run.getOutput());

    try {
      chat.chat(new ChatRequest().messages(messages).addToolsItem("no_such_tool"), null);
    } catch (ApiException error) {
      Problem problem = client.getObjectMapper().readValue(error.getResponseBody(), Problem.class);
      System.out.println(problem.getStatus() + " " + problem.getCode() + " " + problem.getField());
    }
  }

  private static Message user(String text) {
    return new Message().role("user").content(new MessageContent(text));
  }
}
