package search_test

import (
	"slices"
	"strconv"
	"testing"

	"toolchat/internal/chat"
	"toolchat/internal/registry/search"
)

var catalogue = []chat.ToolSpec{
	{Name: "billing_refundPayment", Description: "Gives money back to a customer."},
	{Name: "billing_listPayments", Description: "Lists what a customer has paid, and any refund."},
	{Name: "light_turn_off"},
	{Name: "light_turn_on"},
	{Name: "getHTTPStatus", Description: "Checks the URLs of a GitHub page."},
	{Name: "calc", Description: "Does sums."},
	{Name: "menu", Description: "Shows the café's Straßenkarte."},
	{Name: "tianqi", Description: "查询城市的天气"},
	{Name: "nalssi", Description: "도시의 날씨를 조회"},
	{Name: "pogoda", Description: "Погода в городе"},
	{Name: "ship", Parameters: []byte(`{"type":"object","properties":{
		"carrier":{"anyOf":[{"enum":["dhl",7]},{"const":"fedex"}]},
		"parcels":{"type":"array","items":{"$ref":"#/$defs/box"}}},
		"$defs":{"box":{"properties":{"grossWeight":{"type":"number","description":"In kilograms."}}}}}`)},
}

func everything(int) bool { return true }

func TestBestMatch(t *testing.T) {
	index := search.New(catalogue)
	for query, want := range map[string]string{
		"I want a refund": "billing_refundPayment", "listing payments": "billing_listPayments",
		"turn the light on": "light_turn_on", "Turn off the lights!": "light_turn_off",
		"http": "getHTTPStatus", "url": "getHTTPStatus", "github": "getHTTPStatus", "calculate 2+2": "calc",
		"CAFE": "menu", "ｍｅｎｕ": "menu", "北京今天天气怎么样": "tianqi", "서울 날씨는?": "nalssi", "какая погода": "pogoda",
		"carriers": "ship", "dhl": "ship", "FedEx": "ship", "weight": "ship", "kilogram": "ship",
		"": "", "?!": "", "zebra": "", "object properties type": "",
	} {
		got := ""
		if hits := index.Search(query, 1, everything); len(hits) > 0 {
			got = catalogue[hits[0]].Name
		}
		if got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
}

func TestEqualToolsKeepTheirOrder(t *testing.T) {
	index := search.New(slices.Repeat([]chat.ToolSpec{{Name: "ping"}}, 9))
	if got := index.Search("ping", 3, func(position int) bool { return position != 1 }); !slices.Equal(got, []int{0, 2, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestNothingToFind(t *testing.T) {
	if got := append(search.New(nil).Search("calc", 5, everything), search.New(catalogue).Search("calc", 0, everything)...); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

// FuzzSearch checks that a limit and a filter only cut the whole ranking down.
func FuzzSearch(f *testing.F) {
	f.Add("refund a payment, turn on the light", uint8(2), uint16(0b110))
	f.Add("天气ABCdef12\xff\u0301 customer", uint8(5), uint16(0xffff))
	f.Fuzz(func(t *testing.T, text string, limit uint8, mask uint16) {
		specs := append(slices.Clone(catalogue), chat.ToolSpec{Name: "echo", Description: text})
		index, allowed := search.New(specs), func(position int) bool { return mask>>position&1 == 1 }
		want := slices.DeleteFunc(index.Search(text, len(specs), everything), func(position int) bool { return !allowed(position) })
		if got := index.Search(text, int(limit), allowed); !slices.Equal(got, want[:min(len(want), int(limit))]) {
			t.Errorf("got %v, want the first %d of %v", got, limit, want)
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	specs := slices.Repeat(catalogue, 1000)
	for i := range specs {
		specs[i].Name += "_" + strconv.Itoa(i)
	}
	index := search.New(specs)
	for b.Loop() {
		index.Search("Please refund the customer's last payment and ship a parcel", 5, everything)
	}
}
