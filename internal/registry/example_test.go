package registry_test

import (
	"context"
	"fmt"

	"toolchat/internal/registry"
)

type stockArgs struct {
	SKU       string `json:"sku" jsonschema:"The product's code, such as TEA-042"`
	Warehouse string `json:"warehouse,omitempty" jsonschema:"Leave out for all warehouses"`
}

var stock = registry.Func("check_stock", "Returns how many of a product are in stock.", registry.Read,
	func(ctx context.Context, args stockArgs) (int, error) {
		return inventory.Count(ctx, args.SKU, args.Warehouse)
	})

type shelves map[string]int

var inventory = shelves{"TEA-042": 7}

func (s shelves) Count(_ context.Context, sku, _ string) (int, error) { return s[sku], nil }

func ExampleFunc() {
	fmt.Println(string(stock.Parameters.JSON()))
	fmt.Println(stock.Run(context.Background(), registry.Call{Args: []byte(`{"sku":"TEA-042"}`)}))
	// Output:
	// {"type":"object","properties":{"sku":{"type":"string","description":"The product's code, such as TEA-042"},"warehouse":{"type":"string","description":"Leave out for all warehouses"}},"required":["sku"],"additionalProperties":false}
	// 7 <nil>
}
