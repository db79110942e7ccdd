//go:build external

package playground_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
)

func TestApproverSeesTheRealArguments(t *testing.T) {
	tools, refunded := refundTool()
	model := providertest.New(t,
		providertest.Reply{Text: "I will refund it.", Calls: []providertest.Call{
			call("a", "refund", `{"order":9007199254740993,"to":"ana\u200b@\u202eelpmaxe\u00a0\udb40\udc41"}`)}},
		providertest.Text("It is refunded."))
	b := open(t, apptest.Start(t, apptest.Options{Provider: model.URL, Tools: tools, Config: refundsNeedApproval}).URL, "/")
	b.ask("Refund my last order")
	b.sees(".approval", `"order": 9007199254740993`)
	b.sees(".approval", `"ana\u200b@\u202eelpmaxe\u00a0\udb40\udc41"`)
	b.sees(".card .pill", "waiting")
	b.sees("#waiting", "1")
	b.write(".approval input", "Checked")
	b.press(kb.Enter)
	b.inspect("approval")
	if len(refunded) > 0 {
		t.Fatal("the tool ran before its approval")
	}

	b.click("button", "Approve")
	b.sees(".markdown", "It is refunded.")
	wantText(t, "the order", fmt.Sprint(<-refunded), "9007199254740993")
	b.sees(".timeline", "2 steps")
	b.counts(".markdown", 2)
	wantText(t, "the first text", b.eval(`document.querySelector(".markdown").textContent`), "I will refund it.")
	b.click(".card summary", "ok")
	b.sees(".card-body", ": Checked")
	b.seesNo("#waiting", "")
}

func TestOverseerDecidesFromTheInbox(t *testing.T) {
	const web, staff = "the-key-of-the-web-shop", "the-key-of-the-shop-staff"
	tools, refunded := refundTool()
	model := providertest.New(t,
		providertest.Calls(call("a", "refund", `{"order":1042}`), call("b", "refund", `{"order":1043}`)), providertest.Text("One was refunded."),
		providertest.Text("Which orders?"))
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Tools: tools,
		Config: refundsNeedApproval + fmt.Sprintf("keys: {web: {key: %s}, staff: {key: %s, oversees: [web]}}", web, staff)})

	customer := open(t, service.URL, "/")
	customer.signIn(web)
	customer.write("#user", "ana")
	customer.ask("Refund both orders")
	customer.click(".question:nth-child(1) .check", "Approve")
	customer.click(".question:nth-child(2) .check", "Approve")
	customer.click("button", "Send decisions")
	customer.sees(".approval .notice", "That is not allowed")

	b := open(t, service.URL, "/#/approvals")
	b.signIn(staff)
	b.sees(".entry header", "User ana")
	b.click(".entry .question:nth-child(1) .check", "Approve")
	b.click(".entry .question:nth-child(2) .check", "Deny")
	b.write(".entry .question:nth-child(2) .answer > input", "Refunded last week")
	b.inspect("inbox")
	b.click("button", "Send decisions")
	b.sees(".verdict", "Approved 1 of 2")
	b.click("a", "View the run")
	b.sees(".markdown", "One was refunded.")
	b.sees("#prompt:disabled", "")
	b.click(".card summary", "denied")
	b.sees(".card-body", "Denied by staff: Refunded last week")
	wantText(t, "the refunds", fmt.Sprint(<-refunded, len(refunded)), "1042 0")

	b.click(".conversation a", "Refund both orders")
	b.sees("#prompt:enabled", "")
	b.ask("And the other?")
	b.sees(".notice", "The model did not see the messages above")
	b.click("#approvals-link", "")
	b.sees(".empty", "Nothing is waiting")

	command(customer, page.BringToFront, cdp.Empty{})
	customer.sees(".markdown", "One was refunded.")
	customer.counts(".card", 2)
}

func TestStoredRunSurvivesAReloadAndALostConnectionAndStops(t *testing.T) {
	pieces := make(chan string, 1)
	tools, _ := refundTool()
	model := providertest.New(t,
		providertest.Calls(call("a", "calculate", `{"expression":"6 * 7"}`)), trickle(pieces),
		providertest.Hang(),
		providertest.Calls(call("b", "refund", `{"order":1}`)))
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Tools: tools, Config: refundsNeedApproval})
	front := newGateway(t, service)
	b := open(t, front.URL, "/ai/")
	b.ask("One")
	pieces <- "It is "
	b.sees(".markdown", "It is")
	b.do(chromedp.Reload())
	b.sees(".card .pill", "ok")
	b.sees("#stop", "")
	front.CloseClientConnections()
	b.click("button", "Reconnect")
	pieces <- "42."
	close(pieces)
	b.sees(".usage", "")
	wantText(t, "the answer", b.eval(`[...document.querySelectorAll(".markdown")].map((e) => e.textContent)`), "It is 42.")
	b.counts(".card", 1)

	b.ask("Two")
	for len(model.Requests()) < 3 {
		b.sees(".working", "")
	}
	b.click("#stop", "")
	b.sees(".notice", "Stopped")

	b.ask("Three")
	b.sees(".approval", "")
	b.click("#stop", "")
	b.counts("#chat .approval", 0)
	b.counts(".notice", 2)
	b.sees("#send", "")
	service.Get("/v1/runs?status=cancelled").Has("runs.#", "2")
}

func TestConversationIsReopenedContinuedAndDeleted(t *testing.T) {
	const turns = 25
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if last := request.Last(); last.Content == "fail" {
			return providertest.Fail(http.StatusUnauthorized, "{}")
		} else if last.Role == "user" {
			return providertest.Calls(call(fmt.Sprint("call", len(request.Messages)), "calculate", `{"expression":`+quote(last.Content)+`}`))
		}
		return providertest.Text("That is " + request.Last().Content)
	})
	service := apptest.Start(t, apptest.Options{Provider: model.URL})
	conversation := apptest.Object{"conversation": "sums/1 & 2?", "user": "ana"}
	for i := range turns {
		service.Chat(apptest.Question(fmt.Sprintf("600 / %d", i), conversation)).Want(http.StatusOK)
		if i == turns/2 {
			service.Chat(apptest.Question("fail", conversation)).Want(http.StatusBadGateway)
		}
	}
	b := open(t, service.URL, "/")
	b.click(".conversation a", "600 / 0")
	b.counts(".turn", 20)
	b.click("button", "Show earlier")
	b.counts(".timeline", turns)
	b.sees(".turn:first-of-type .pill.bad", "")
	b.counts("#chat .notice", 0)

	b.ask("1 + 1")
	b.sees(".markdown", "That is 2")
	b.counts(".timeline", turns+1)
	service.Get("/v1/runs?user=ana&limit=100").Has("runs.#", fmt.Sprint(turns+2))

	b.write("#user", "bob")
	b.press(kb.Enter)
	b.sees(".examples", "")
	b.sees("#conversations", "This user has none yet")
	b.write("#user", "ana")
	b.press(kb.Enter)
	b.click(".conversation a", "")
	b.sees(".markdown", "That is 2")
	b.click(".conversation button", "")
	b.sees(".examples", "")
	service.Get("/v1/conversations").Has("conversations.#", "0")
	b.eval("history.back()")
	b.sees(".notice", "Not found")
}
