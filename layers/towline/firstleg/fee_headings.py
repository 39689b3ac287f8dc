"""The usual headings of a table of fees, and the words that its cells use for a fixed value."""

from towline.sheets.headers import Headings

HEADINGS = Headings(
    {
        "feeId": "Fee ID|Fee No|Fee number|Charge ID|Charge No|费用编号|费用ID|费用单号|费用流水号",
        "sourceType": "Source type|来源类型|来源",
        "inboundId": "Inbound ID|Inbound|入库单ID|入库ID|入库单编号|入库编号",
        "containerId": "Container ID|Container|货柜ID|柜ID|集装箱ID|货柜编号|集装箱编号",
        "tenantId": "Tenant ID|Tenant|租户ID|租户|租户编号",
        "customerId": "Customer ID|Customer code|Customer No|Client ID|客户ID|客户编号|客户编码|客户代码",
        "customerName": "Customer name|Customer|Client|Client name|客户名称|客户|客户名",
        "feeItemId": "Fee item ID|Item ID|费用项ID|费用项目ID|费用项编号|费用项目编号|费项ID",
        "feeItemCode": "Fee item code|Item code|Fee code|Charge code|费用项编码|费用项目编码|费用项代码|费用项目代码"
        "|费用编码|费用代码|费项编码",
        "feeItemName": "Fee item name|Fee item|Item name|Item|Fee name|Charge|Charge name|费用项名称|费用项目名称"
        "|费用名称|费用项目|费用项|费项名称",
        "direction": "Direction|AR/AP|Receivable/Payable|收付方向|收付类型|方向|收付|应收应付|收支方向|费用方向",
        "businessDate": "Business date|Date|Fee date|业务日期|日期|费用日期|发生日期",
        "currency": "Currency|Ccy|币种|币别|货币",
        "totalAmount": "Total amount|Amount|Total|金额|总金额|费用金额|合计金额|总额",
        "inboundCode": "Inbound code|Inbound No|入库单号|入库单编码",
        "orderId": "Order ID|Order No|订单ID|订单号|订单编号",
        "containerBookingId": "Container booking ID|Booking ID|Booking No|订舱ID|订舱号|订舱编号",
        "containerNo": "Container No|Container number|柜号|箱号|货柜号|集装箱号",
        "chargeableQuantity": "Chargeable quantity|Quantity|Qty|计费数量|计费量|数量",
        "chargeUnit": "Charge unit|Unit|计费单位|单位",
        "actualGrossWeightKg": "Actual gross weight kg|Gross weight|Gross weight kg|Weight kg"
        "|实际毛重|实际毛重kg|毛重|毛重kg",
        "actualVolumeCbm": "Actual volume cbm|Volume|Volume cbm|CBM|实际体积|实际体积cbm|体积|体积cbm|体积m3",
        "supplierId": "Supplier ID|Supplier code|Vendor ID|供应商ID|供应商编号|供应商编码|供应商代码",
        "supplierName": "Supplier name|Supplier|Vendor|Vendor name|供应商名称|供应商",
        "supplierCategory": "Supplier category|Supplier type|供应商类别|供应商类型|供应商分类",
        "note": "Note|Notes|Remark|Remarks|Comment|备注",
    },
    "totalAmount",
)

WORDS = {
    "direction": {"RECEIVABLE": "receivable ar 应收 应收款 收 收入", "PAYABLE": "payable ap 应付 应付款 付 支出"},
    "sourceType": {"INBOUND": "inbound 入库 入库单", "CONTAINER": "container 货柜 集装箱 柜"},
    "currency": {
        "CNY": "rmb 人民币 元",
        "USD": "美元 美金",
        "EUR": "欧元",
        "HKD": "港币 港元",
        "GBP": "英镑",
        "JPY": "日元",
    },
}
SIGNS = {"¥": ("CNY", "JPY"), "元": ("CNY",), "$": ("USD", "HKD", "SGD", "AUD", "CAD"), "€": ("EUR",), "£": ("GBP",)}
"""The currencies whose amounts may carry each."""
