// Everything that the page says: [English, Russian].
const WORDS = {
  otherLanguage: ["Русский", "English"],
  orders: ["Orders", "Заявки"],
  repairs: ["Repairs", "Ремонт"],
  stock: ["Stock", "Склад"],
  reports: ["Reports", "Отчёты"],
  lists: ["Lists", "Справочники"],
  conflicts: ["Conflicts", "Конфликты"],
  requisition: ["Orders for parts", "Заявки на снабжение"],
  "new.requisition": ["Order parts", "Заказать запчасти"],
  report: ["Reports", "Отчёты"],
  "new.report": ["Write a report", "Написать отчёт"],
  stock_count: ["Stock counts", "Инвентаризации"],
  "new.stock_count": ["Count stock", "Внести остатки"],
  work_completion: ["Completed work", "Выполненные работы"],
  "new.work_completion": ["Report work done", "Отчитаться о работе"],
  local_item: ["The ship's own items", "Судовая номенклатура"],
  "new.local_item": ["Add an item", "Добавить позицию"],
  equipment: ["Equipment", "Оборудование"],
  "new.equipment": ["Add equipment", "Добавить оборудование"],
  repair_order: ["Repair orders from the office", "Наряды на ремонт из офиса"],
  defect: ["Defects", "Дефекты"],
  RECORDED: ["Saved on board, waiting to be sent", "Сохранено на борту, ждёт отправки"],
  TRANSFERRED: ["Ashore, waiting for the office", "Доставлено, ждёт ответа офиса"],
  APPLIED: ["Accepted by the office", "Принято офисом"],
  REJECTED: ["Rejected by the office", "Отклонено офисом"],
  RECEIVED: ["From the office", "Получено из офиса"],
  reason: ["Reason", "Причина"],
  supply_decision: ["The office's supply decision", "Решение офиса по снабжению"],
  outdated: [
    "Outdated: the order has since been changed or cancelled. These are the lines as they were.",
    "Устарело: заявка с тех пор изменена или отменена. Строки показаны такими, какими они были.",
  ],
  expectedAt: ["expected", "ожидается"],
  cancelled: ["Cancelled", "Отменено"],
  delivery: ["Deliveries", "Поступления"],
  receivedAt: ["Received", "Дата поступления"],
  item_link: ["In the office's catalogue", "В каталоге офиса"],
  equipment_link: ["In the office's register", "В реестре офиса"],
  fileNotAboard: ["not on board", "нет на борту"],
  "method.refused": ["refused", "отказано"],
  line: ["Line", "Строка"],
  "method.purchase": ["to be bought", "закупка"],
  "method.stock": ["from stock", "со склада"],
  "method.transfer": ["transfer", "перемещение"],
  "link.unknown": ["Checking the link…", "Проверяем связь…"],
  "link.up": ["The link to shore works", "Связь с берегом есть"],
  "link.down": [
    "No link. Work as usual: everything will be sent when it returns",
    "Связи нет. Работайте как обычно: всё отправится, когда она появится",
  ],
  "link.stopped": [
    "Sending has stopped. Your documents are kept; tell the office",
    "Отправка остановлена. Документы сохранены, сообщите в офис",
  ],
  FILE_DAMAGED: [
    "The ship's database is damaged. Restore it from a backup, and tell the office",
    "Судовая база данных повреждена. Восстановите её из резервной копии и сообщите в офис",
  ],
  SHORE_REFUSES: [
    "The shore refuses this ship's key or database. Your documents are kept; tell the office",
    "Берег не принимает ключ или базу данных судна. Документы сохранены, сообщите в офис",
  ],
  NOT_RECOVERED: [
    "Some work from before the restore is only in the old file. Bring it over: see Details",
    "Часть работы осталась только в прежнем файле базы данных. Перенесите её: см. «Подробности»",
  ],
  COPY_LOST: [
    "A document or a file was lost or damaged before it was sent. Write it or attach it again",
    "Документ или файл утерян или повреждён до отправки. Введите или приложите его заново",
  ],
  COPY_DAMAGED: [
    "A document or a file is damaged on board. A sound copy will come from shore",
    "Документ или файл на борту повреждён. Исправная копия придёт с берега",
  ],
  BACKUP_FAILED: [
    "The daily backup failed. The earlier ones are kept",
    "Не удалось сделать ежедневную резервную копию. Прежние копии сохранены",
  ],
  damaged: ["This document is damaged on board.", "Этот документ на борту повреждён."],
  lastContact: ["Last contact", "Последний сеанс"],
  never: ["none yet", "ещё не было"],
  open: ["Awaiting an answer", "Ждут ответа"],
  sendNow: ["Send now", "Отправить сейчас"],
  sending: ["Connecting…", "Идёт обмен…"],
  details: ["Details", "Подробности"],
  kind: ["Kind of report", "Вид отчёта"],
  reportedAt: ["Date and time", "Дата и время"],
  text: ["Notes", "Примечание"],
  workDone: ["What was done", "Что сделано"],
  values: ["Readings", "Показания"],
  value: ["Value", "Значение"],
  addValue: ["Add a reading", "Добавить показание"],
  equipmentId: ["Equipment", "Оборудование"],
  neededBy: ["Needed by", "Нужно к дате"],
  priority: ["Priority", "Срочность"],
  low: ["Low", "Низкая"],
  normal: ["Normal", "Обычная"],
  routine: ["Routine", "Плановая"],
  high: ["High", "Высокая"],
  urgent: ["Urgent", "Срочно"],
  critical: ["Critical", "Критическая"],
  emergency: ["Emergency", "Аварийная"],
  countedAt: ["Counted", "Дата подсчёта"],
  repairOrderId: ["Repair order", "Наряд"],
  completedAt: ["Completed", "Дата выполнения"],
  partsUsed: ["Parts used", "Использованные запчасти"],
  lines: ["Items", "Позиции"],
  name: ["Name", "Наименование"],
  unit: ["Unit", "Ед. изм."],
  pieces: ["pcs", "шт"],
  partNumber: ["Part number", "Артикул"],
  quantity: ["Quantity", "Количество"],
  location: ["Location", "Место хранения"],
  description: ["Description", "Описание"],
  dueBy: ["Due by", "Срок"],
  search: ["Find in the catalogue", "Найти в каталоге"],
  searchHint: ["Name, part number or code", "Название, артикул или код"],
  notFound: ["Nothing found.", "Ничего не найдено."],
  narrow: ["There are more. Type more to narrow it down.", "Показано не всё. Уточните запрос."],
  describe: ["Not in the catalogue? Describe it", "Нет в каталоге? Опишите словами"],
  fromFile: ["Load lines from a file (CSV, XLSX)", "Загрузить строки из файла (CSV, XLSX)"],
  attach: ["Attach files", "Приложить файлы"],
  fileAshore: ["ashore", "доставлен"],
  fileWaits: ["waiting to be sent", "ждёт отправки"],
  remove: ["Remove", "Убрать"],
  save: ["Save and send", "Сохранить и отправить"],
  cancel: ["Cancel", "Отмена"],
  edit: ["Edit", "Изменить"],
  number: ["No.", "№"],
  older: ["Older", "Более ранние"],
  newer: ["Newer", "Более новые"],
  empty: ["Nothing here yet.", "Пока ничего нет."],
  needsLine: ["Add at least one item.", "Добавьте хотя бы одну позицию."],
  twice: ["Two readings have the same name.", "Два показания названы одинаково."],
  needsNumber: ["A number, such as 2 or 1.5", "Число, например 2 или 1,5"],
  aboveZero: ["A quantity must be above zero.", "Количество должно быть больше нуля."],
  balance: ["On board and in the office's books", "Остатки на борту и по учёту"],
  counted: ["Last counted", "По инвентаризации"],
  datedAhead: [
    "A count or a movement is dated in the future. Check its date",
    "Инвентаризация или движение датированы будущим. Проверьте дату",
  ],
  "reason.UNCLEAR_PLACE": [
    "The place of a delivery or of parts used is unclear",
    "Неясно место поступления или расхода",
  ],
  "reason.UNCLEAR_UNIT": ["Delivered or used in another unit", "Поступление или расход указаны в другой единице"],
  "reason.UNCLEAR_ORDER": [
    "Delivered or used at the time of the count. Give both an exact time",
    "Поступление или расход совпадают по времени с инвентаризацией. Укажите точное время",
  ],
  "reason.NEGATIVE": ["More was used than there was", "Израсходовано больше, чем было"],
  physical: ["On board", "На борту"],
  book: ["In the books", "По учёту"],
  "reason.NOT_COUNTED": ["Not counted", "Не подсчитано"],
  "reason.SEVERAL_UNITS": ["Counted in different units", "Подсчитано в разных единицах"],
  "reason.NO_BOOK_STOCK": ["No book stock", "Нет учётного остатка"],
  "reason.OTHER_UNIT": ["Not counted in the item's own unit", "Подсчитано не в единице позиции"],
  difference: ["Difference", "Разница"],
  inConflict: ["This document has two versions. Choose the right one.", "У документа две версии. Выберите верную."],
  mine: ["The version shown on board", "Версия, видимая на борту"],
  other: ["The other version", "Другая версия"],
  keep: ["Keep this one", "Оставить эту"],
  noService: [
    "Towline on the ship's computer does not answer. Check that it is running.",
    "Towline на судовом компьютере не отвечает. Проверьте, запущен ли он.",
  ],
  tooLarge: [
    "Too large: 100 MB for an attachment, 5 MB for a document or a sheet.",
    "Слишком большой объём: до 100 МБ для вложения, до 5 МБ для документа или таблицы.",
  ],
  refused: ["That did not work.", "Не получилось."],
};

export let language = localStorage.getItem("language") ?? (navigator.language.startsWith("ru") ? "ru" : "en");

export function switchLanguage() {
  language = language === "ru" ? "en" : "ru";
  localStorage.setItem("language", language);
}

export function t(key, otherwise = key) {
  if (!Object.hasOwn(WORDS, key)) return otherwise;
  const [english, russian] = WORDS[key];
  return language === "ru" ? russian : english;
}

export const decimal = (text) => (language === "ru" ? text?.replace(".", ",") : text);

export function when(text) {
  const instant = new Date(text);
  if (Number.isNaN(instant.getTime())) return text;
  const isDay = text.length === 10;
  const style = isDay ? { timeZone: "UTC" } : { timeStyle: "short" };
  return instant.toLocaleString(language === "ru" ? "ru" : "en-GB", { dateStyle: "medium", ...style });
}
