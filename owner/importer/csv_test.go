package importer

import (
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestCSVReadsTheSameHoweverItWasSaved(t *testing.T) {
	const commas = "name,host,port,user,password\nação,web.example,2222,deploy,\" a,b;\"\"c \"\n"
	const tabs = "name\thost\tport\tuser\tpassword\r\nação\tweb.example\t2222\tdeploy\t\" a,b;\"\"c \"\r\n"
	const password = `" a,b;""c "`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tabs)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"commas":     commas,
		"tabs":       tabs,
		"UTF-16":     utf16,
		"BOM":        "\ufeff" + commas,
		"CR":         "name,host,port,user,password\ração,web.example,2222,deploy," + password + "\r",
		"sep line":   "sep=^\nname^host^port^user^password\nação^web.example^2222^deploy^" + password,
		"title":      "Servidores, \"2026\"\nServer\n\n" + commas,
		"empty":      ",,,,,,\n,name,host,,port,user,password\n,,,,,,\n,ação,web.example,,2222,deploy," + password + "\n,,,,,,\n",
		"two pages":  commas + "name,host,port,user,password\n",
		"padded":     " Name , HOST ,port,user,password\n ação , web.example , 2222.0 , deploy ," + password,
		"odd header": " name , host , port , user , password \nação,web.example,2222,deploy," + password,
		"Portuguese": "Senha;Nome do usuário;Porta SSH;Endereço IP;Servidor\n" + password + ";deploy;2222;web.example;ação",
		"Spanish":    "NOMBRE;SERVIDOR;PUERTO;USUARIO;CONTRASEÑA (SSH);Clave SSH\nação;web.example;2222;deploy;" + password + ";",
		"KeePassXC": `"Group","Title","Username","Password","URL","Notes","TOTP","Icon","Last Modified","Created"` + "\n" +
			`"Root","ação","deploy",` + password + `,"ssh://web.example:2222","two` + "\n" + `lines","","0","",""`,
		"Termius":       "Groups,Label,Tags,Hostname/IP,Protocol,Port,Username,Password\nwork,ação,,web.example,ssh,2222,deploy," + password,
		"KeePass":       "Account,Login Name,Password,Web Site\nação,deploy," + password + ",ssh://web.example:2222",
		"vague headers": "account,name,host,port,user,password,web site\n1,ação,web.example,2222,deploy," + password + ",https://x.example",
		"two URIs":      "name,login_uri,login_username,login_password\n" + `ação,"https://x.example/a,b,ssh://web.example:2222",deploy,` + password,
		"Bitwarden": "folder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp\n" +
			",,login,ação,,,0,ssh://web.example:2222,deploy," + password + ",",
	} {
		t.Run(name, func(t *testing.T) { expect(t, read(t, "list.CSV", text), `ação deploy@web.example:2222 < a,b;"c >`) })
	}
}

func TestCSVRows(t *testing.T) {
	expect(t, read(t, "in/list.csv", `group,name,host,port,user,password,key file,protocol
,,root@web.example,,, 007 ,,SFTP
,v6,::1,2222,root,,~/id
,beside,web.example,,root,phrase,id
,site,https://web.example,,root,canary
,ftp,web.example,21,root,canary,,FTP
Root/Recycle Bin,old,web.example,,root,canary
Root/Papierkorb/2025,alt,web.example,,root,canary
,nobody,web.example,,,canary
,slipped,web.example,canary,root
,ports,web.example:23,24,root,canary
,,root:canary@web.example
,canary`),
		"web.example root@web.example:22 < 007 >",
		"v6 root@[::1]:2222 [HOME/id]",
		"beside root@web.example:22 <phrase> [HOME/in/id]",
		"site skipped: it is not a server…",
		"ftp skipped: its protocol is not SSH",
		"old skipped: it is in the recycle bin",
		"alt skipped: it is in the recycle bin",
		"nobody skipped: it has no user name",
		"slipped skipped: its port is not a number…",
		"ports skipped: its address and its port name different ports",
		" skipped: the URL holds a password…",
		" skipped: it has no address",
	)
}

func TestKeePassEscapes(t *testing.T) {
	expect(t, read(t, "list.csv", `"Account","Login Name","Password","Web Site","Comments"`+"\r\n"+`"web","root","a\"b\\","web.example",""`),
		`web root@web.example:22 <a"b\>`)
}

func TestACommaInAURLsPasswordSplitsNothing(t *testing.T) {
	expect(t, read(t, "list.csv", "name,login_uri,login_password\n"+`web,"ssh://root:a,canary@web.example",`), "web skipped: …")
}

func TestAmbiguousCSV(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no line names the columns…",
		"web.example,root,canary":              "no line names the columns…",
		"\nname,host,ip,user,password":         `line 2: the columns "host" and "ip" could both be the address; rename…`,
		"host,user,Kennwort\nh,u,canary":       `line 1: no column is named "password"…`,
		"host,user,password\nh,u,canary,2":     "line 2: there are more values than named columns; put quotes…",
		"host,user,password,\nh,u,canary,2":    "line 2: there are more values than named columns…",
		"host,user,password\n\nh,u,canary\"2":  "line 3: a quote is out of place…",
		"host,user,password\nh,u,\"canary\nh":  "line 2: a quote is out of place…",
		"host, user, password\nh, u, canary":   "line 2: the spaces around the password…",
		"host,user,password\nh,u,canary\xf1":   "line 2 is not UTF-8 text; save…",
		"host,user,password\nhost,senha,login": "line 2: a second table starts…",
	} {
		expect(t, read(t, "list.csv", text), "error: HOME/list.csv: "+want)
	}
}
