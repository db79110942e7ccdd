// Package calc evaluates arithmetic and never gives a wrong digit.
//
// A value stays an exact fraction for as long as it can. Any other is a ball, an
// estimate with a bound on its error, and the expression is evaluated again with
// more precision until the bound settles every digit that is printed. What has two
// common readings, such as "1,5" or "6/2(1+2)", is refused; only a log
// without a base is answered both ways.
package calc

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
)

const (
	maxBytes = 4096
	maxDepth = 100
	// maxDigits bounds a value's size, and maxBits is the same in binary.
	maxDigits = 10_000
	maxBits   = 33_220
	// maxWork bounds the time for one expression. A unit is about one multiplication of machine words.
	maxWork = 200_000_000

	maxPrecision = 4096
)

// precisions are the numbers of bits with which an expression is tried.
var precisions = [...]uint{128, 512, maxPrecision}

// Evaluate returns the value of expression as a bare number, followed by a remark
// in parentheses if it had to be rounded. An error says what to write instead.
func Evaluate(expression string) (string, error) {
	tree, err := parse(expression)
	if err != nil {
		return "", err
	}
	var e evaluator
	result, err := e.settle(tree)
	if !e.bareLog {
		return result, err
	}
	e.logIsNatural = true
	natural, naturalErr := e.settle(tree)
	switch {
	case err != nil && naturalErr != nil:
		return "", err
	case err != nil || naturalErr != nil:
		return "", refuse("log is ambiguous here. Write log10(x) for base 10, ln(x) for base e, or log(x, base)")
	case withoutRemark(natural) == withoutRemark(result):
		return result, nil
	}
	return result + " if log means log10; " + natural + " if it means ln", nil
}

func withoutRemark(result string) string {
	value, _, _ := strings.Cut(result, " ")
	return value
}

// settle evaluates tree with more and more precision, until no doubt is left.
func (e *evaluator) settle(tree ast.Node) (result string, err error) {
	for _, precision := range precisions {
		e.precision, e.cachedPi = precision, ball{}
		result, err = e.try(tree)
		if stopped, ok := errors.AsType[refusal](err); !ok || !stopped.doubt {
			break
		}
	}
	return result, err
}

// evaluator holds the state of one expression's evaluation.
type evaluator struct {
	precision uint
	work      int
	cachedPi  ball
	// bareAngle is set if a plain number was taken for radians, which the result then says.
	bareAngle bool
	// bareLog is set if a log had no base, and logIsNatural says which one it is then given.
	bareLog, logIsNatural bool
}

// refusal unwinds an evaluation as a panic, so that formulas read as formulas. It
// never leaves the package as one.
type refusal struct {
	reason string
	// doubt is set if more precision may help.
	doubt bool
}

func (r refusal) Error() string { return r.reason }

func refuse(format string, args ...any) refusal { return refusal{reason: fmt.Sprintf(format, args...)} }

func doubt(reason string) refusal { return refusal{reason: reason, doubt: true} }

var (
	errTooLarge  = refuse("a value is too large: it has more than %d digits", maxDigits)
	errTooSmall  = refuse("a value is too small: it is nearer to zero than 1e-%d", maxDigits)
	errImprecise = doubt("the result cannot be calculated precisely enough. Simplify the expression")
)

func (e *evaluator) try(tree ast.Node) (result string, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause
		default:
			panic(cause)
		}
	}()
	return e.format(e.evaluate(tree)), nil
}

// spend accounts for one operation on numbers of so many bits.
func (e *evaluator) spend(bits int) {
	const overhead = 400
	if e.work += overhead + (bits/64)*(bits/64); e.work > maxWork {
		panic(refuse("the expression takes too much work. Calculate it in smaller parts"))
	}
}

func (e *evaluator) evaluate(node ast.Node) number {
	switch node := node.(type) {
	case *ast.StringNode:
		return e.literal(node.Value)
	case *ast.UnaryNode:
		if node.Operator == "-" {
			return e.evaluate(node.Node).negated()
		}
		return e.evaluate(node.Node)
	case *ast.BinaryNode:
		return e.binary(node)
	case *ast.MemberNode:
		return e.call(suffixOf(node), []number{e.evaluate(node.Node)})
	case *ast.CallNode:
		args := make([]number, len(node.Arguments))
		for i, argument := range node.Arguments {
			args[i] = e.evaluate(argument)
		}
		return e.call(node.Callee.String()[len(callPrefix):], args)
	}
	panic(errNotArithmetic)
}

func (e *evaluator) binary(node *ast.BinaryNode) number {
	x, y := e.evaluate(node.Left), e.evaluate(node.Right)
	switch node.Operator {
	case "*":
		return e.times(x, y)
	case "/":
		return e.over(x, y)
	case "%":
		return e.modulo(x, y)
	case "^":
		return e.power(x, y)
	}
	// A pocket calculator makes 220 of 200 + 10%, and algebra 200.1. They agree on 1 + 10%.
	if isPercentage(node.Right) && !isPercentage(node.Left) && !x.is(1) {
		panic(refuse("adding or subtracting a percentage is ambiguous. For 200 plus 10%%, write 200 * (1 + 10/100)"))
	}
	if node.Operator == "-" {
		y = y.negated()
	}
	return e.plus(x, y)
}

func isPercentage(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.MemberNode:
		return suffixOf(node) == "percent"
	case *ast.BinaryNode:
		return (node.Operator == "+" || node.Operator == "-") && isPercentage(node.Left) && isPercentage(node.Right)
	}
	return false
}

func suffixOf(node *ast.MemberNode) string { return node.Property.(*ast.StringNode).Value }
