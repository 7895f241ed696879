//go:build clients

package setup_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// scriptedModel stands in for the vendors' models. To a prompt that holds
// RUN<command> or READ<path> it answers with that tool call, and then with the tool's result.
// SHELL is OpenCode 2's RUN, and START runs in the background. CALL<tool field value> calls any tool.
// To FIND<pattern> it answers with the match in the request.
func scriptedModel(w http.ResponseWriter, body []byte) {
	var request struct{ Messages, Input, Contents []json.RawMessage }
	_ = json.Unmarshal(body, &request)
	body = []byte(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(body)))
	answer := "no call"
	if notice := regexp.MustCompile(`cofre did not send this prompt[^"]*`).Find(body); notice != nil {
		answer = string(notice) // OpenCode sends it in the prompt's place
	}
	call := regexp.MustCompile(`(RUN|READ|SHELL|START|CALL)<([^>]*)>`).FindStringSubmatch(string(body))
	isResult := regexp.MustCompile(`"(tool_result|function_call_output|functionResponse)"`)
	for _, message := range slices.Concat(request.Messages, request.Input, request.Contents) {
		if isResult.Match(message) {
			answer, call = "RESULT "+string(message), nil
		}
	}
	if find := regexp.MustCompile(`FIND<([^>]*)>`).FindSubmatch(body); find != nil && call == nil {
		answer = "FOUND " + string(regexp.MustCompile(string(find[1])).Find(body))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, fields string, args ...any) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event, fmt.Sprintf(fields, args...))
	}
	text, _ := json.Marshal(answer)

	if request.Contents != nil {
		part := fmt.Sprintf(`{"text":%s}`, text)
		if call != nil {
			tool, input := toolCall(call[1], call[2])
			part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, tool, input)
		}
		_, _ = fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`+"\n\n", part)
		return
	}
	if request.Input != nil {
		item := fmt.Sprintf(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]}`, text)
		if call != nil {
			item = fmt.Sprintf(`{"type":"function_call","call_id":"c","name":"exec_command","arguments":%q}`,
				fmt.Sprintf(`{"cmd":%q,"login":false}`, call[2]))
		}
		send("response.output_item.done", `,"item":%s`, item)
		send("response.completed", `,"response":{"id":"r"}`)
		return
	}
	block, delta, stop := `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%s}`, text), "end_turn"
	if call != nil {
		tool, input := toolCall(call[1], call[2])
		block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_1","name":%q,"input":{}}`, tool), "tool_use"
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, input)
	}
	send("message_start", `,"message":{"id":"m%d","role":"assistant","model":"scripted","content":[],`+
		`"usage":{"input_tokens":1,"output_tokens":1}}`,
		len(body))
	send("content_block_start", `,"index":0,"content_block":%s`, block)
	send("content_block_delta", `,"index":0,"delta":%s`, delta)
	send("content_block_stop", `,"index":0`)
	send("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, stop)
	send("message_stop", "")
}

// toolCall returns the tool, and its input as JSON, for one of the scripted model's verbs.
func toolCall(verb, operand string) (tool, input string) {
	switch verb {
	case "START":
		return "Bash", fmt.Sprintf(`{"command":%q,"run_in_background":true}`, operand)
	case "RUN":
		operand = "Bash command " + operand
	case "READ":
		operand = "Read file_path " + operand
	case "SHELL":
		operand = "shell command " + operand
	}
	words := strings.SplitN(operand, " ", 3)
	if words[0] == "bash" {
		return words[0], fmt.Sprintf(`{%q:%q,"description":"a test"}`, words[1], words[2])
	}
	return words[0], fmt.Sprintf(`{%q:%q}`, words[1], words[2])
}
