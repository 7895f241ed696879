//go:build clients

package setup_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// scriptedModel stands in for both vendors' models. To a prompt that holds
// RUN<command> or READ<path> it answers with that tool call, and then with the tool's result.
// SHELL is OpenCode's RUN, and START runs in the background. To FIND<pattern> it answers with the match in the request.
func scriptedModel(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request struct{ Messages, Input []json.RawMessage }
	_ = json.Unmarshal(body, &request)
	answer := "no call"
	call := regexp.MustCompile(`(RUN|READ|SHELL|START)<([^>]*)>`).FindStringSubmatch(string(body))
	isResult := regexp.MustCompile(`"(tool_result|function_call_output)"`)
	for _, message := range append(request.Messages, request.Input...) {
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
		tool := map[string][2]string{
			"RUN":   {"Bash", `{"command":%q}`},
			"START": {"Bash", `{"command":%q,"run_in_background":true}`},
			"READ":  {"Read", `{"file_path":%q}`},
			"SHELL": {"shell", `{"command":%q}`},
		}[call[1]]
		block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_1","name":%q,"input":{}}`, tool[0]), "tool_use"
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, fmt.Sprintf(tool[1], call[2]))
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
