package importer

import "testing"

func TestFileZilla(t *testing.T) {
	site := func(name, protocol, logon, rest string) string {
		return "<Server><Host>web.example</Host><Port>2222</Port><Protocol>" + protocol + "</Protocol><User>deploy</User>" +
			rest + "<Logontype>" + logon + "</Logontype><Name>" + name + "</Name></Server>\n"
	}
	const pass = `<Pass encoding="base64">IHNlw7FoYSA=</Pass>`
	expect(t, read(t, "sitemanager.xml", `<?xml version="1.0" encoding="UTF-8"?><FileZilla3 version="3.63.0"><Servers>`+
		site("web", "1", "1", pass)+
		site("old", "1", "1", "<Pass>a&amp;b</Pass>")+
		site("key", "1", "5", "<Keyfile>/keys/id</Keyfile>")+
		site("ftp", "0", "1", pass)+
		site("asks", "1", "2", "")+
		site("locked", "1", "1", `<Pass encoding="crypt" pubkey="x">canary</Pass>`)+
		site("damaged", "1", "1", `<Pass encoding="base64">canary!</Pass>`)+
		"<Folder expanded=\"1\">clients\n<Folder>acme"+site("web", "1", "1", pass)+site("db", "1", "1", "")+"</Folder></Folder>"+
		"</Servers></FileZilla3>"),
		"web deploy@web.example:2222 < señha >",
		"old deploy@web.example:2222 <a&b>",
		"key deploy@web.example:2222 [/keys/id]",
		"ftp skipped: it is not an SFTP site",
		"asks skipped: FileZilla asks for its password each time…",
		"locked skipped: its password is under FileZilla's master password…",
		"damaged skipped: its password is stored in a form…",
		"clients-acme-web deploy@web.example:2222 < señha >",
		"db deploy@web.example:2222",
	)
	expect(t, read(t, "a.xml", "<FileZilla3>\n<Pass>&canary;"), "error: HOME/a.xml: line 2 is not well-formed XML…")
	expect(t, read(t, "a.xml", "<KeePassFile/>"), "error: HOME/a.xml: it is not FileZilla's list…")
}
