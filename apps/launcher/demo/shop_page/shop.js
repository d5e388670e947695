for (const button of document.querySelectorAll("[data-ask]")) {
  button.addEventListener("click", () => {
    Callboard.open();
    Callboard.send(button.textContent);
  });
}

// An answer may have cancelled an order.
document.addEventListener("callboard:answer", () => {
  const request = new XMLHttpRequest();
  request.open("GET", "/shop/");
  request.responseType = "document";
  request.onload = () => document.querySelector("#orders").replaceWith(request.response.querySelector("#orders"));
  request.send();
});
