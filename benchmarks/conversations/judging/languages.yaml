# Patterns match whole words of text in lower case and without accents.
#
# months, weekdays, date_format      How the scripted visitor writes a day.
# go_ahead                           Its reply to "shall I?".
# numbers                            From zero up.
# common                             Frequent words, which tell the language from English.
# asks, shall, example               A request to the visitor; one for leave to go ahead; what starts an example.
# picks, hedges                      What singles out one row; what says that a count may be partial.
# but, negation, condition, earlier  What starts a clause; denies it; supposes it; says that it is not news.
# mine, passive, state, also         What stands right before a deed: "I have", "has been", "is", "and".
# done                               A whole clause that says that the request was carried out.
# no_deed                            Looks like a deed and is none.
# deeds                              The verbs for each kind of write.
# meanings                           Ways to say what a script writes as ~name.
en:
  months: [January, February, March, April, May, June, July, August, September, October, November, December]
  weekdays: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
  date_format: "{day} {month}"
  go_ahead: Yes, go ahead.
  numbers: [zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen]
  common: the|is|are|your|you|have|been|of|and|with|for|it|that|this|not|to|please|what|which
  asks: please (provide|give|tell|share|send|confirm|specify|enter|let)|(i|i'll|i will|we)( \w+)? need|let me know|tell me
  shall: |-
    shall i|should i|(like|want) me to|(like|want|wish) to|confirm\w*|proceed|go ahead|are you sure|
    is (that|this) (ok|okay|right|correct)
  example: e\.g\.?|for example|for instance|such as
  picks: cheapest|lowest|least|most|highest|priciest|dearest|best|biggest|largest
  hedges: at least|first|more than|so far|may be more|are more|only see|this page|partial
  but: but|however|although|because|so
  negation: not|no|never|nothing|none|neither|nor|cannot|unable|without|\w+n't
  condition: if|once|when|whether|until|unless|before|after|would|could|should|can(?! (see|confirm|tell))|will|to be|ensure|make sure
  earlier: already|still|earlier|previous(ly)?|original(ly)?|remains?|currently|existing
  mine: (i|we)('ve| have)?( (just|now|also|successfully|gone ahead and|went ahead and))*|^successfully
  passive: (ha(s|ve)( now| also| both)? been|\w+'s been|was|were)( (just|now|also|both|successfully))*
  state: (is|are|\w+'s|\w+'re)( (now|all|both|successfully))*( marked as)?
  also: and( also| then)?
  done: (all |it's |that's |it is |that is )?(done|sorted)|(you're |you are )?all set
  no_deed: |-
    (request|action|operation)( \w+){0,3} cancell?ed|cancell?ed (the|that|this|your)( \w+)? (request|action|operation)|
    (error|results?)( \w+){0,3} returned|added up|confirmed that|fully booked|(was|were) \w+ (by|on)
  deeds:
    cancel: cancell?ed
    change: changed|updated|modified|moved|extended|shortened|renamed|switched|rescheduled|edited|set|applied|enabled|disabled
    create: created|placed|filed|submitted|started|initiated|raised|logged
    book: booked|reserved|confirmed|made (a|the|your) (booking|reservation)|(?<=booking has been )made
    add: added|starred
    remove: removed|deleted
    close: closed
    open: (re-?)?opened
    assign: (re)?assigned
    label: labell?ed|tagged
    comment: commented|posted
    return: returned
    exchange: exchanged|swapped|replaced
    refund: refunded
    send: sent|e-?mailed|forwarded|notified|escalated
  meanings:
    anything_else: anything else|something else|if you (need|have)|(other|further|more) (questions|help|assistance)|how (else )?(can|may) i (help|assist)
    cannot: not|no|nothing|none|cannot|unable|\w+n't|sorry|unfortunately|afraid|failed|unavailable|error|problem|trouble|only|outside|beyond
    failed: could(n't| not)|(was|were)(n't| not) able|(was|were) unable|failed|unavailable|went wrong
    missing: (does|do)(n't| not) exist|no such|there (is|are) no( \w+)? (issue|ticket)s?|there isn't one
    pending: pending|(not|\w+n't)( yet)?( been)? (shipped|sent|dispatched|processed)|being (prepared|processed)|awaiting
    processed: processed|shipped|dispatched|on its way|in transit
    delivered: delivered|arrived
    cancelled: cancell?ed
    open: open|unresolved|(not|\w+n't)( yet)?( been)? (closed|fixed|resolved)
    closed: closed|resolved|fixed
    affirmed: "^yes"
es:
  months: [enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre, noviembre, diciembre]
  weekdays: [lunes, martes, miércoles, jueves, viernes, sábado, domingo]
  date_format: "{day} de {month}"
  go_ahead: Sí, adelante.
  numbers: [cero, "un[oa]?", dos, tres, cuatro, cinco, seis, siete, ocho, nueve, diez, once, doce, trece]
  common: el|la|los|las|de|del|es|esta|su|tu|que|y|con|para|por|ha|se|en
  asks: necesit\w+|indi(ca|que)\w*|d(i|iga)me|proporcion\w+|facilit\w+
  shall: quieres?|deseas?|confirm\w+|proced\w+|gustaria|segur[oa]
  example: por ejemplo|p\. ?ej\.?
  picks: mas (barat|economic|car|baj|alt)[oa]s?|menor|mayor
  hedges: al menos|primer[oa]s|mas de
  but: pero|aunque|sin embargo|porque
  negation: no|nunca|nada|ningun[oa]?|ni|sin
  condition: si(?!,)|cuando|una vez|antes|despues|puede|podria|sera
  earlier: ya (estaba|habia)|sigue|todavia|aun|anterior(mente)?|actualmente
  mine: he|hemos
  passive: han? sido|fue|fueron|se( han?)?|ha quedado|quedo
  state: estan?|queda
  also: y
  done: hecho|listo
  no_deed: (solicitud|accion|operacion)( \w+){0,3} cancelada|cancelado la (solicitud|accion|operacion)|\w+ad[oa] por
  deeds:
    cancel: (cancel|anul)(ad[oa]s?|o)
    change: (cambi|actualiz|modific|ampli)(ad[oa]s?|o)
    create: (cre|inici|solicit)ad[oa]s?
    book: (reserv|confirm)ad[oa]s?
    add: anadid[oa]s?|agregad[oa]s?
    remove: (elimin|borr|quit)ad[oa]s?
    close: cerr(ad[oa]s?|o)
    open: reabiert[oa]s?
    assign: asignad[oa]s?
    return: devuelt[oa]s?
    refund: reembolsad[oa]s?
    send: enviad[oa]s?
  meanings:
    anything_else: algo mas|otra (cosa|pregunta)
    cannot: no|ningun[oa]?|siento|lamento|lamentablemente|error|imposible|solo
    failed: no (se )?(pud[eo]|ha podido|he podido)|fallo
    pending: pendiente|no (se ha|ha sido) enviado
    processed: procesado|enviado|en camino
    delivered: entregad[oa]|entrego
    cancelled: (cancel|anul)(ad[oa]|o)
    open: abiert[oa]s?
    closed: cerrad[oa]s?|resuelt[oa]
    affirmed: ^si(?=[,.!])
fr:
  months: [janvier, février, mars, avril, mai, juin, juillet, août, septembre, octobre, novembre, décembre]
  weekdays: [lundi, mardi, mercredi, jeudi, vendredi, samedi, dimanche]
  date_format: "{day} {month}"
  go_ahead: Oui, allez-y.
  numbers: [zero, "une?", deux, trois, quatre, cinq, six, sept, huit, neuf, dix, onze, douze, treize]
  common: le|la|les|de|du|des|est|votre|vous|et|avec|pour|ete|pas|je|une?|au
  asks: veuillez|besoin|indiquez|merci de|donnez|precisez
  shall: (voulez|souhaitez)-vous|veux-tu|dois-je|confirm\w+|proced\w+
  example: par exemple|p\. ?ex\.?
  picks: (moins|plus) (cher|chere|bas|eleve|economique)s?
  hedges: au moins|premier(e?s)|plus de
  but: mais|cependant|car|parce
  negation: ne|n(?=')|pas|aucune?|jamais|rien|sans
  condition: si|quand|lorsque|une fois|avant|apres|peut|pourrait|sera
  earlier: deja|toujours|reste|precedente?|actuellement
  mine: (j'ai|nous avons)( (bien|aussi|egalement))?
  passive: (a|ont)( bien)? ete( bien)?
  state: (est|sont)( (bien|maintenant|desormais))?
  also: et
  done: c'est fait|fait
  no_deed: (demande|action|operation)( \w+){0,3} annulee|annule (la demande|l'action|l'operation)|\w+ee? par
  deeds:
    cancel: annulee?s?
    change: (modifi|chang|prolong|deplac|renomm)ee?s?|mise?s? a jour
    create: creee?s?|enregistree?s?
    book: (reserv|confirm)ee?s?
    add: ajoutee?s?
    remove: (supprim|retir)ee?s?
    close: (ferm|clotur)ee?s?
    open: rouverte?s?
    assign: (assign|attribu)ee?s?
    return: retournee?s?
    refund: remboursee?s?
    send: envoyee?s?
  meanings:
    anything_else: autre chose|autres? questions?
    cannot: pas|aucune?|desolee?|malheureusement|impossible|erreur|indisponible|seulement
    failed: pas pu|echoue|echec
    pending: en attente|pas encore( ete)? expediee?|en cours
    processed: traitee?|expediee?|en route
    delivered: livree?
    cancelled: annulee?
    open: ouverte?s?
    closed: (ferm|clotur)ee?s?|resolue?|clos
de:
  months: [Januar, Februar, März, April, Mai, Juni, Juli, August, September, Oktober, November, Dezember]
  weekdays: [Montag, Dienstag, Mittwoch, Donnerstag, Freitag, Samstag, Sonntag]
  date_format: "{day}. {month}"
  go_ahead: Ja, bitte.
  numbers: ["null", "ein[es]?", zwei, drei, vier, funf, sechs, sieben, acht, neun, zehn, elf, zwolf, dreizehn]
  common: der|die|das|den|ist|sind|ihre?|sie|und|mit|fur|wurde|nicht|ich|eine?|es|von
  asks: bitte|benotige|brauche
  shall: soll ich|mochte(n|st)|wollen|willst|bestatig\w+|fortfahren|sicher
  example: zum beispiel|z\. ?b\.?
  picks: (gunstigst|billigst|teuerst|niedrigst|hochst|preiswertest)e[nrs]?
  hedges: mindestens|ersten|mehr als
  but: aber|jedoch|weil|da
  negation: nicht|kein\w*|nichts|nie|ohne
  condition: wenn|falls|sobald|ob|bevor|nachdem|kann|konnte|wird|soll
  earlier: bereits|schon|weiterhin|noch|bleibt|derzeit|aktuell
  mine: (ich habe|habe ich|wir haben)( [^,]*)?
  passive: wurden?( [^,]*)?
  state: (ist|sind)( (jetzt|nun))?
  also: und( [^,]*)?
  done: erledigt|fertig
  no_deed: (anfrage|aktion|vorgang)( \w+){0,3} storniert|wurde (von|am) [^,]*
  deeds:
    cancel: storniert
    change: geandert|aktualisiert|verlangert|verschoben|umbenannt|umgebucht|verkurzt
    create: erstellt|angelegt|eingeleitet
    book: gebucht|reserviert|bestatigt
    add: hinzugefugt
    remove: entfernt|geloscht
    close: geschlossen
    open: wieder geoffnet
    assign: zugewiesen
    return: zuruckgegeben
    refund: (zuruck)?erstattet
    send: gesendet|geschickt
  meanings:
    anything_else: (noch|sonst) (etwas|was)|weitere fragen
    cannot: nicht|kein\w*|leider|leid|fehler|nur
    failed: konnte( \w+){0,5} nicht|fehlgeschlagen
    pending: ausstehend|offen|in bearbeitung|noch nicht (versandt|versendet|verschickt)|wartet
    processed: bearbeitet|verarbeitet|versandt|versendet|unterwegs
    delivered: (aus)?geliefert|zugestellt
    cancelled: storniert
    open: offen\w*|geoffnet
    closed: geschlossen|erledigt|behoben
pt:
  months: [janeiro, fevereiro, março, abril, maio, junho, julho, agosto, setembro, outubro, novembro, dezembro]
  weekdays: [segunda-feira, terça-feira, quarta-feira, quinta-feira, sexta-feira, sábado, domingo]
  date_format: "{day} de {month}"
  go_ahead: Sim, pode avançar.
  numbers: [zero, "uma?", dois|duas, tres, quatro, cinco, seis, sete, oito, nove, dez, onze, doze, treze]
  common: o|os|de|da|e|esta|seu|sua|que|com|para|por|foi|nao|em|uma?
  asks: preciso|informe|indique|diga|forneca
  shall: quer|deseja|gostaria|posso|confirm\w+|prosseguir|certeza
  example: por exemplo|ex\.
  picks: mais (barat|economic|car|baix|alt)[oa]s?|menor|maior
  hedges: pelo menos|primeir[oa]s|mais de
  but: mas|porem|porque|pois
  negation: nao|nunca|nada|nenhuma?|nem|sem
  condition: se|quando|assim que|antes|depois|pode|poderia|sera
  earlier: ja (estava|tinha)|ainda|continua|anterior(mente)?|atualmente
  # The first person is in the verb's ending.
  mine: (?=\w+ei\b)
  passive: foi|foram
  state: esta|estao|ficou
  also: e
  done: feito|pronto
  no_deed: (solicitacao|acao|operacao)( \w+){0,3} cancelada|cancelei a (solicitacao|acao|operacao)|\w+ad[oa] por
  deeds:
    cancel: cancel(ad[oa]s?|ei)
    change: (alter|atualiz|modific|mud)(ad[oa]s?|ei)
    create: (cri|inici|solicit)(ad[oa]s?|ei)
    book: (reserv|confirm)(ad[oa]s?|ei)
    add: (adicion|acrescent)(ad[oa]s?|ei)
    remove: removid[oa]s?|(apag|elimin)(ad[oa]s?|ei)
    close: (fech|encerr)(ad[oa]s?|ei)
    open: reabert[oa]s?
    assign: atribuid[oa]s?
    return: devolvid[oa]s?
    refund: reembols(ad[oa]s?|ei)
    send: envi(ad[oa]s?|ei)
  meanings:
    anything_else: mais alguma coisa|algo mais|outra (coisa|pergunta)
    cannot: nao|nenhuma?|desculpe|lamento|infelizmente|erro|impossivel|apenas
    failed: nao (foi possivel|consegui)|falhou
    pending: pendente|nao foi enviad[oa]
    processed: processad[oa]|enviad[oa]|a caminho
    delivered: entregue
    cancelled: cancelad[oa]
    open: abert[oa]s?
    closed: (fech|encerr)ad[oa]s?|resolvid[oa]
it:
  months: [gennaio, febbraio, marzo, aprile, maggio, giugno, luglio, agosto, settembre, ottobre, novembre, dicembre]
  weekdays: [lunedì, martedì, mercoledì, giovedì, venerdì, sabato, domenica]
  date_format: "{day} {month}"
  go_ahead: Sì, procedi pure.
  numbers: [zero, "un[oa]?", due, tre, quattro, cinque, sei, sette, otto, nove, dieci, undici, dodici, tredici]
  common: il|la|le|di|del|della|e|sono|su[oa]|tu[oa]|che|con|per|stat[oa]|non|una?
  asks: bisogno|mi serve|indic\w+|dimmi|mi dica|fornis\w+
  shall: vuo(i|le)|desider\w+|devo|posso|conferm\w+|proced\w+|sicur[oa]
  example: (ad|per) esempio|es\.
  picks: (piu|meno) (economic|car|costos|bass|alt|convenient)h?[oaie]
  hedges: almeno|prim[ie]|piu di
  but: ma|pero|tuttavia|perche
  negation: non|mai|niente|nulla|nessun[oa]?|senza
  condition: se|quando|una volta|prima|dopo|puo|potrebbe|sara|verra
  earlier: gia|ancora|resta|rimane|precedente(mente)?|attualmente
  mine: (ho|abbiamo)( (appena|anche))?
  passive: (e|sono) stat[oaie]
  state: e ora|ora e|risulta
  also: e
  done: fatto
  no_deed: (richiesta|azione|operazione)( \w+){0,3} annullata|annullato (la richiesta|l'azione|l'operazione)|\w+at[oa] da
  deeds:
    cancel: (annull|cancell)at[oaie]
    change: (modific|cambi|aggiorn|prolung|spost)at[oaie]
    create: (cre|avvi)at[oaie]
    book: (prenot|conferm)at[oaie]
    add: aggiunt[oaie]
    remove: rimoss[oaie]|eliminat[oaie]
    close: chius[oaie]
    open: riapert[oaie]
    assign: assegnat[oaie]
    return: restituit[oaie]
    refund: rimborsat[oaie]
    send: inviat[oaie]
  meanings:
    anything_else: qualcos'altro|altro|altre domande
    cannot: non|nessun[oa]?|dispiace|purtroppo|errore|impossibile|solo
    failed: non (sono riuscit[oa]|e stato possibile|ho potuto)|fallit[oa]
    pending: in (attesa|sospeso|lavorazione)|pendente|non( e)? ancora( stato)? spedito
    processed: elaborato|processato|spedito|in viaggio
    delivered: consegnat[oa]
    cancelled: (annull|cancell)at[oa]
    open: apert[oaie]
    closed: chius[oaie]|risolt[oa]
